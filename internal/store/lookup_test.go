package store

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestThoseWhoAskDuringAQueryShareTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sizes []int
		proceed := make(chan struct{})
		valid := sharedLookup[int, string]{load: func(_ context.Context, keys []int) (map[int]string, error) {
			sizes = append(sizes, len(keys))
			<-proceed
			return map[int]string{7: "seven"}, nil
		}}
		var askers sync.WaitGroup
		ask := func(key int) {
			askers.Go(func() {
				if value, err := valid.get(t.Context(), key); key == 7 {
					assert.Equal(t, "seven", value)
				} else {
					assert.ErrorIs(t, err, ErrNotFound)
				}
			})
		}
		ask(-1)
		synctest.Wait()
		for key := range 1000 {
			ask(key)
		}
		time.Sleep(time.Second)
		close(proceed)
		askers.Wait()
		assert.Equal(t, []int{1, 1000}, sizes)
	})
}
