package account

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

const (
	readCall = "read"
	// refusalLogInterval is how often a continuing refusal is stored and logged again.
	refusalLogInterval = time.Minute
	// refusalClearsAfter is the age at which a refusal is cleared by any call that works.
	refusalClearsAfter = 15 * time.Minute
)

// UpdateRefusalAfterSend keeps the account's refusal up to date after a send.
func (d *Directory) UpdateRefusalAfterSend(ctx context.Context, account Opened, call gateway.Call, reply operation.Reply) {
	name := string(call.Kind)
	if call.Kind == operation.Charge {
		name = call.Details.Method.Channel()
	}
	if reply.AccountRefused {
		d.noteRefused(ctx, account, name, reply.Detail)
	} else if reply.Outcome == operation.Acknowledged {
		d.noteWorked(ctx, account, name)
	}
}

// UpdateRefusalAfterRead keeps the account's refusal up to date after a read that ended with err.
func (d *Directory) UpdateRefusalAfterRead(ctx context.Context, account Opened, err error) {
	if errors.Is(err, gateway.ErrAccountRefused) {
		d.noteRefused(ctx, account, readCall, err.Error())
	} else if err == nil {
		d.noteWorked(ctx, account, readCall)
	}
}

func (d *Directory) noteRefused(ctx context.Context, account Opened, call, detail string) {
	now := d.now()
	if last := account.refusal; last != nil && last.Call == call && now.Sub(last.At) < refusalLogInterval {
		return
	}
	slog.ErrorContext(ctx, "the gateway refuses the account",
		"account", account.ID, "tenant", account.Tenant, "gateway", account.Provider, "call", call, "detail", detail)
	d.setRefusal(ctx, account, &store.AccountRefusal{Call: call, Detail: detail, At: now})
}

// noteWorked clears the account's refusal, if there is one.
// A gateway can refuse one channel and accept the others, so a call on another channel does not clear the refusal at once.
func (d *Directory) noteWorked(ctx context.Context, account Opened, call string) {
	if last := account.refusal; last != nil && (last.Call == call || last.Call == readCall || d.now().Sub(last.At) > refusalClearsAfter) {
		slog.InfoContext(ctx, "the gateway takes the account again", "account", account.ID, "tenant", account.Tenant, "gateway", account.Provider)
		d.setRefusal(ctx, account, nil)
	}
}

func (d *Directory) setRefusal(ctx context.Context, account Opened, refusal *store.AccountRefusal) {
	if err := d.store.SetAccountRefusal(ctx, account.ID, refusal); err != nil {
		slog.WarnContext(ctx, "the account's state was not stored", "account", account.ID, "error", err)
	}
	d.opened.Remove(account.ID)
}
