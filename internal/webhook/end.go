package webhook

import "context"

// EndEndpoint disables an endpoint and gives it a secret that nobody knows, since
// the old one may have leaked. Its tenant can rotate the secret and enable it again.
func (s *Sender) EndEndpoint(ctx context.Context, id string) error {
	return s.store.EndEndpoint(ctx, id, s.box.Seal(id, []byte(NewSecret())))
}
