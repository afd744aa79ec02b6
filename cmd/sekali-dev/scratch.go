package main

import (
	"context"
	"errors"
	"os"

	"github.com/sekali/sekali/internal/dev/devstack"
)

// onScratchStack runs work on a stack of its own, which it then deletes.
func onScratchStack(ctx context.Context, opts devstack.Options, work func(*devstack.Stack) error) error {
	dir, err := os.MkdirTemp("", "sekali-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	opts.Dir, opts.FreePorts = dir, true
	stack, err := devstack.Start(ctx, opts)
	if err != nil {
		return err
	}
	return errors.Join(work(stack), stack.Stop())
}
