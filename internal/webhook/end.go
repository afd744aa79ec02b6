package webhook

import "context"

// EndEndpoint disables an endpoint and gives it a secret that nobody knows, because the old secret may have leaked. The tenant can
// rotate the secret and enable the endpoint again.
func (s *Sender) EndEndpoint(ctx context.Context, id string) error {
	return s.store.EndEndpoint(ctx, id, s.box.Seal(id, []byte(NewSecret())))
}
