package export

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/sekali/sekali/internal/store"
)

// stallTimeout is how long a client may take to read one part of a download. It replaces the server's limit on the whole response.
const stallTimeout = time.Minute

// incompleteLine ends a download that has failed. It warns a user whose proxy hides the broken connection.
const incompleteLine = "\nERROR: this export is incomplete. Download it again.\n"

// Download streams the entries as an HTTP response. It returns an error only if nothing has been sent, so the caller can still answer
// with that error. A slow client holds no database connection.
func (r Entries) Download(ctx context.Context, s *store.Store, w http.ResponseWriter) error {
	return download(ctx, w, "ledger_entries.csv", func(out io.Writer) error {
		_, err := r.Write(ctx, s, out)
		return err
	})
}

func download(ctx context.Context, w http.ResponseWriter, filename string, write func(io.Writer) error) error {
	file := &attachment{response: w, control: http.NewResponseController(w), filename: filename}
	err := write(file)
	if err == nil || !file.begun {
		return err
	}
	slog.WarnContext(ctx, "a download ended early", "file", filename, "error", err)
	// These calls fail only if the connection is broken already. A deadline that has passed keeps the server from ending the response
	// properly, so the client sees an error. A panic with http.ErrAbortHandler would not do that, because gin recovers from it.
	_, _ = io.WriteString(w, incompleteLine)
	_ = file.control.Flush()
	_ = file.control.SetWriteDeadline(time.Unix(1, 0))
	return nil
}

// attachment sends its headers with the first bytes, and gives each write its own deadline.
type attachment struct {
	response http.ResponseWriter
	control  *http.ResponseController
	filename string
	begun    bool
}

func (a *attachment) Write(part []byte) (int, error) {
	if err := a.control.SetWriteDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	if !a.begun {
		a.begun = true
		a.response.Header().Set("Content-Type", "text/csv; charset=utf-8")
		a.response.Header().Set("Content-Disposition", `attachment; filename="`+a.filename+`"`)
	}
	return a.response.Write(part)
}
