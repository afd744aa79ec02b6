package intake

import (
	"context"

	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

// CancelSuperseded cancels a payment because another payment has paid its order. It makes an ordinary
// cancel. The key has a character that is not ASCII, so no client can send the same key.
func (in *Intake) CancelSuperseded(ctx context.Context, payment *operation.Operation) error {
	payment.NoteSupersededCancel(in.Committer.Now())
	s := Submission{
		Kind: operation.Cancel, PaymentID: payment.ID,
		Grant: store.Grant{Tenant: payment.Tenant, Live: payment.Live}, Key: "Sekali’s cancel of " + string(payment.ID),
	}
	fingerprint, err := s.Fingerprint()
	if err != nil {
		return err
	}
	cancel, err := in.admit(ctx, s, payment, fingerprint)
	if err != nil || cancel.Status.Definite() {
		return err
	}
	return in.Workflows.Start(ctx, cancel) // If this fails, the sweep starts the workflow.
}
