package api

import (
	_ "embed"
	"net/http"
	"sync"

	"github.com/gin-gonic/gin"
	"github.com/goccy/go-yaml"
)

//go:embed openapi.yaml
var openAPIYAML []byte

var openAPIJSON = sync.OnceValues(func() ([]byte, error) { return yaml.YAMLToJSON(openAPIYAML) })

func serveOpenAPI(c *gin.Context) error {
	document, err := openAPIJSON()
	if err == nil {
		c.Data(http.StatusOK, jsonType, document)
	}
	return err
}
