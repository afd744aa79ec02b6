package recording

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// Save writes one file for each channel into a directory that exists, and returns the files' paths.
// It replaces the file of an earlier run.
func (r *Recorder) Save(ctx context.Context, dir string) (paths []string, _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	hidden, err := secretsOf(r.account.Credentials)
	if err != nil {
		return nil, err
	}
	for _, steps := range r.steps {
		for _, step := range steps {
			hidden.addFrom(step)
		}
	}
	for _, channel := range slices.Sorted(maps.Keys(r.steps)) {
		recording := r.recordingOf(ctx, channel, hidden)
		if len(recording.Steps) == 0 {
			continue
		}
		path := filepath.Join(dir, r.provider.Name+"-"+strings.ReplaceAll(channel, "/", "-")+".json")
		if err := write(path, recording, hidden); err != nil {
			return paths, fmt.Errorf("save %s: %w", path, err)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// recordingOf keeps only the steps that still replay after they are cleaned. So a new recording always passes with the adapter
// that made it.
func (r *Recorder) recordingOf(ctx context.Context, channel string, hidden secrets) Recording {
	recording := Recording{Format: format, Provider: r.provider.Name, Channel: channel, Source: "the gateway's sandbox", RecordedAt: r.account.Now().UTC()}
	if r.account.BaseURL != "" {
		recording.Source = "the simulator, or another address that was given with --base-url"
	}
	for _, raw := range r.steps[channel] {
		step := r.cleanStep(raw, hidden)
		switch last := len(recording.Steps) - 1; {
		case last >= 0 && reflect.DeepEqual(step, recording.Steps[last]):
			// A read that is repeated while Sekali waits adds nothing.
		case step.replay(ctx, r.provider, recording.RecordedAt) != nil:
			recording.LeftOut++
		default:
			recording.Steps = append(recording.Steps, step)
		}
	}
	return recording
}

func (r *Recorder) cleanStep(raw rawStep, hidden secrets) Step {
	step := Step{Action: raw.action, Input: raw.input, Understood: raw.understood}
	step.Input.Token = hidden.hide(raw.input.Token)
	replies := replyCleaner{r.provider.Sandbox.Recording, hidden, raw.input}
	for _, exchange := range raw.exchanges {
		step.Exchanges = append(step.Exchanges, Exchange{
			Request: hidden.cleanRequest(exchange.request),
			Reply:   Reply{Status: exchange.status, Header: hidden.cleanHeader(exchange.replyHeader), Body: replies.clean(exchange.replyBody.Bytes())},
		})
	}
	return step
}

// write looks for the secrets once more, in the finished file.
func write(path string, recording Recording, hidden secrets) error {
	var file bytes.Buffer
	encoder := json.NewEncoder(&file)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(recording); err != nil {
		return err
	}
	if hidden.appearIn(file.String()) {
		return errors.New("the file would contain one of the account's credentials")
	}
	return os.WriteFile(path, file.Bytes(), 0o600)
}
