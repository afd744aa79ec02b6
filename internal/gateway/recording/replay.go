package recording

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/gateway"
)

// Load reads a recording from a file.
func Load(path string) (recording Recording, _ error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return recording, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&recording); err != nil {
		return recording, fmt.Errorf("read %s: %w", path, err)
	}
	if recording.Format != format || len(recording.Steps) == 0 {
		return recording, fmt.Errorf("%s is not a recording in format %d with at least one step", path, format)
	}
	return recording, nil
}

// Replay gives each step's input to the recording's adapter, and answers the adapter's requests from the recording.
// Its error names each step in which the adapter sends another request, or understands a reply in another way.
func (r Recording) Replay(ctx context.Context, providers []gateway.Provider) error {
	i := slices.IndexFunc(providers, func(p gateway.Provider) bool { return p.Name == r.Provider })
	if i < 0 {
		return fmt.Errorf("there is no adapter for %q", r.Provider)
	}
	var differences []error
	for number, step := range r.Steps {
		if err := step.replay(ctx, providers[i], r.RecordedAt); err != nil {
			differences = append(differences, fmt.Errorf("step %d (%s %s): %w", number+1, step.Action, step.Input.Kind, err))
		}
	}
	return errors.Join(differences...)
}

func (s Step) replay(ctx context.Context, provider gateway.Provider, now time.Time) error {
	rules := provider.Sandbox.Recording
	hidden, err := secretsOf([]byte(rules.Credentials))
	if err != nil {
		return err
	}
	// Adapters keep rate limits and access tokens for each address. With a new address, no step depends on another.
	baseURL := "https://" + rand.Text() + ".invalid"
	adapter, err := provider.Open(gateway.Account{BaseURL: baseURL, Credentials: []byte(rules.Credentials), Now: func() time.Time { return now }})
	if err != nil {
		return err
	}
	player := &player{rules: rules, hidden: hidden, remaining: s.Exchanges}
	ctx = gateway.WithTransport(ctx, player)
	var understood Understanding
	switch s.Action {
	case Send:
		understood = understandingOfReply(adapter.Send(ctx, s.Input.call()))
	case Read:
		understood = understandingOfRead(adapter.Read(ctx, s.Input.query()))
	default:
		return fmt.Errorf("%q is not an action", s.Action)
	}
	switch {
	case player.difference != nil:
		return player.difference
	case len(player.remaining) > 0:
		return fmt.Errorf("the adapter no longer sends %s", asJSON(player.remaining[0].Request))
	default:
		return compare("understands the reply as", understood, s.Understood)
	}
}

// player answers one step's requests in the place of the network.
type player struct {
	rules     gateway.RecordingRules
	hidden    secrets
	remaining []Exchange
	// difference describes the first request that is not the recorded one.
	difference error
}

func (p *player) RoundTrip(request *http.Request) (*http.Response, error) {
	raw, err := copyRequest(request, "")
	if err != nil {
		return nil, err
	}
	switch sent := p.hidden.cleanRequest(raw); {
	case raw.path == p.rules.SignInPath:
		return Reply{Status: http.StatusOK, Body: []byte(p.rules.SignInReply)}.response(), nil
	case p.difference != nil:
	case len(p.remaining) == 0:
		p.difference = fmt.Errorf("the adapter sends one more request: %s", asJSON(sent))
	default:
		p.difference = compare("sends", sent, p.remaining[0].Request)
	}
	if p.difference != nil {
		return nil, p.difference
	}
	reply := p.remaining[0].Reply
	p.remaining = p.remaining[1:]
	return reply.response(), nil
}

func (r Reply) response() *http.Response {
	header := http.Header{}
	for name, value := range r.Header {
		header.Set(name, value)
	}
	return &http.Response{StatusCode: r.Status, Header: header, Body: io.NopCloser(bytes.NewReader(r.Body))}
}

// compare compares two values as the file would have them.
func compare[T Request | Understanding](verb string, now, recorded T) error {
	if asJSON(now) == asJSON(recorded) {
		return nil
	}
	return fmt.Errorf("the adapter %s\n\t%s\nbut the recording has\n\t%s", verb, asJSON(now), asJSON(recorded))
}

func asJSON[T Request | Understanding](value T) string {
	data, _ := json.Marshal(value) // Both types can always be encoded.
	return string(data)
}
