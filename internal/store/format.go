package store

import (
	jsonv1 "encoding/json"
	"encoding/json/v2"
	"errors"
	"fmt"

	"github.com/sekali/sekali/internal/operation"
)

// format numbers the layout of an operation's two JSON columns, details and
// progress. Raise it, together with a migration, when a field or a value is
// added or changes its meaning. Older processes then leave the new rows alone.
const format = 3

// storedProgress is the progress column. PostgreSQL refuses a write that lowers its format.
type storedProgress struct {
	Format int `json:"format"`
	operation.Progress
}

func progressOf(op *operation.Operation) storedProgress {
	return storedProgress{Format: format, Progress: op.Progress}
}

// strictly reads what version 1 of encoding/json wrote, and refuses a field that it would drop.
var strictly = json.JoinOptions(jsonv1.DefaultOptionsV1(), json.RejectUnknownMembers(true))

// decodeColumns fills in op from its JSON columns. It refuses a row that this
// binary does not fully understand, so that nothing is decided on half of one.
func decodeColumns(op *operation.Operation, details, progress []byte) error {
	var stored storedProgress
	err := errors.Join(json.Unmarshal(details, &op.Details, strictly), json.Unmarshal(progress, &stored, strictly))
	switch {
	case stored.Format > format:
		return fmt.Errorf("%s is stored in format %d, and this process knows only the older format %d: upgrade sekali", op.ID, stored.Format, format)
	case err != nil:
		return fmt.Errorf("decode %s: %w", op.ID, err)
	}
	op.Progress = stored.Progress
	return nil
}
