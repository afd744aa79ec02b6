package account

import (
	"context"
	"fmt"

	"github.com/sekali/sekali/internal/gateway"
)

// Unsealed is an account with its credentials decrypted, for a command that opens the adapter itself.
type Unsealed struct {
	ID       string
	Provider gateway.Provider
	Settings gateway.Account
	// MaySend is false for an account that must send nothing.
	MaySend bool
}

// Unseal reads an account from the database, and never from a cache.
func (d *Directory) Unseal(ctx context.Context, id string) (Unsealed, error) {
	row, err := d.find(ctx, id)
	if err != nil {
		return Unsealed{}, err
	}
	provider, err := d.providerOf(row)
	if err != nil {
		return Unsealed{}, err
	}
	credentials, err := d.box.Open(id, row.SealedCredentials)
	if err != nil {
		return Unsealed{}, fmt.Errorf("open gateway account %s: %w", id, err)
	}
	return Unsealed{ID: id, Provider: provider, Settings: d.settingsOf(row, credentials), MaySend: row.MaySend}, nil
}
