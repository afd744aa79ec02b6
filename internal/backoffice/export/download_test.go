package export

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// downloaded serves a table of some rows that ends with an error or with none. The server's own write timeout has always passed.
func downloaded(t *testing.T, rows int, ending error) (status int, body string, err error) {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.GET("/", gin.Recovery(), func(c *gin.Context) {
		assert.NoError(t, http.NewResponseController(c.Writer).SetWriteDeadline(time.Unix(1, 0)))
		err := download(c, c.Writer, "test.csv", func(out io.Writer) error {
			_, err := writeTable(out, []string{"id"}, func(add func([]string) error) error {
				for range rows {
					assert.NoError(t, add([]string{"row"}))
				}
				return ending
			})
			return err
		})
		if err != nil {
			assert.NoError(t, http.NewResponseController(c.Writer).SetWriteDeadline(time.Time{}))
			c.String(http.StatusServiceUnavailable, err.Error())
		}
	})
	server := httptest.NewServer(router)
	defer server.Close()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
	require.NoError(t, err)
	response, err := server.Client().Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}

func TestADownloadOutlastsTheServersWriteTimeout(t *testing.T) {
	status, body, err := downloaded(t, 100_000, nil)
	require.NoError(t, err)
	assert.Equal(t, http.StatusOK, status)
	assert.Len(t, body, len(byteOrderMark+"id\n")+100_000*len("row\n"))
}

func TestADownloadThatBreaksDoesNotLookComplete(t *testing.T) {
	_, body, err := downloaded(t, 100_000, errors.New("the database is gone"))
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.Equal(t, incompleteLine, body[len(body)-len(incompleteLine):])
}

func TestADownloadThatFailsAtOnceLeavesTheAnswerToItsCaller(t *testing.T) {
	status, body, err := downloaded(t, 0, errors.New("the database is gone"))
	require.NoError(t, err)
	assert.Equal(t, http.StatusServiceUnavailable, status)
	assert.Equal(t, "the database is gone", body)
}
