package test

import (
	"os"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type composeService struct {
	Image       string              `yaml:"image"`
	Build       yaml.RawMessage     `yaml:"build"`
	PullPolicy  string              `yaml:"pull_policy"`
	Environment map[string]string   `yaml:"environment"`
	Volumes     []string            `yaml:"volumes"`
	DependsOn   map[string]struct{} `yaml:"depends_on"`
}

// composeServices only reads the Compose file, so it needs no Docker engine.
func composeServices(t *testing.T) map[string]composeService {
	text, err := os.ReadFile("../docker-compose.yml")
	require.NoError(t, err)
	var file struct {
		Services map[string]composeService `yaml:"services"`
	}
	require.NoError(t, yaml.UnmarshalWithOptions(text, &file, yaml.AllowDuplicateMapKey())) // a service may override what it merges
	return file.Services
}

func TestComposeBuildsEachImageOnceAndBeforeItIsUsed(t *testing.T) {
	services, builders := composeServices(t), map[string]string{}
	for name, service := range services {
		if service.Build != nil {
			assert.NotContains(t, builders, service.Image, "%s builds it too", name)
			builders[service.Image] = name
		}
	}
	for _, name := range []string{"serve", "worker"} {
		require.Contains(t, builders, services[name].Image)
		assert.Contains(t, services[name].DependsOn, builders[services[name].Image], name)
		assert.Equal(t, "never", services[name].PullPolicy, name)
	}
}

func TestComposeKeepsSekalisAndTemporalsDataInSeparateVolumes(t *testing.T) {
	services := composeServices(t)
	dataVolume := func(host string) string {
		require.NotEmpty(t, services[host].Volumes, host)
		volume, isData := strings.CutSuffix(services[host].Volumes[0], ":/var/lib/postgresql/data")
		require.True(t, isData, host)
		return volume
	}
	_, address, _ := strings.Cut(services["serve"].Environment["SEKALI_DATABASE_URL"], "@")
	sekaliHost, _, _ := strings.Cut(address, "/")
	assert.NotEqual(t, dataVolume(sekaliHost), dataVolume(services["temporal"].Environment["POSTGRES_SEEDS"]))
}
