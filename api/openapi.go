package api

import (
	_ "embed"
	"net/http"
	"sync"

	"github.com/gin-gonic/gin"
	"github.com/goccy/go-yaml"
)

//go:embed openapi.yaml
var descriptionYAML []byte

var description = sync.OnceValues(func() ([]byte, error) { return yaml.YAMLToJSON(descriptionYAML) })

func describe(c *gin.Context) error {
	document, err := description()
	if err == nil {
		c.Data(http.StatusOK, jsonType, document)
	}
	return err
}
