package test

import (
	"encoding/json/jsontext"
	"time"

	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// A fixture is a zip file that holds what a released sekali left behind when it
// was killed. docs/development.md says how one is made.
const (
	fixtureDatabase  = "database.sql"
	fixtureSimulator = "simulator.json"
	fixtureManifest  = "manifest.json"
	// fixtureHistories is a folder with the history of each running workflow. The package workflows replays them.
	fixtureHistories = "histories"
)

// manifest says what the released binary answered, and how each scene must end.
type manifest struct {
	KilledAt  time.Time
	MasterKey string
	// APIURL and SimulatorURL are the addresses that the stored data points to.
	APIURL, SimulatorURL string
	ReviewQueue          jsontext.Value
	Scenes               []*recordedScene
	Webhooks             recordedWebhooks
}

// recordedScene is one tenant, with one operation that the scene is about.
type recordedScene struct {
	Name     string
	Provider string
	Tenant   devstack.Tenant
	// Subject is the payment, refund or payout, or the payment of a capture or cancel.
	Subject string
	Ending  ending

	Reads []recordedAnswer
	// Repeats has every request that claimed an idempotency key.
	Repeats []recordedAnswer
	// Sends has every request that asked the gateway to change something.
	Sends []simulator.LoggedRequest
}

// ending says how an operation in flight must finish. It is zero in a scene where nothing may change.
type ending struct {
	// Waits is what must happen first, if Sekali cannot finish it alone.
	Waits  outsideStep
	Status string
	// Moves is the movement that the gateway's ledger must hold exactly once.
	Moves simulator.MovementKind
}

type outsideStep string

const (
	payerPays        outsideStep = "the payer pays"
	merchantCaptures outsideStep = "the merchant captures"
	bankFinishes     outsideStep = "the bank finishes the transfer"
)

type recordedAnswer struct {
	Request merchant.Request
	Status  int
	Body    string
	// Final marks a repeat that had its answer, and so must get the same bytes for ever.
	Final bool
}

// recordedWebhooks describes the one endpoint that is still owed events.
type recordedWebhooks struct {
	// Secrets has the secrets from before and after a rotation. Both still sign.
	Secrets []string
	// Owed holds the body of each event, by its ID.
	Owed map[string]string
}
