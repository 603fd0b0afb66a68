package contenthash

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func keys(c *Cache[int, string], below int) (kept []int) {
	for key := range below {
		if _, found := c.Get(key); found {
			kept = append(kept, key)
		}
	}
	return kept
}

func TestTheCacheHoldsTheLatestEntriesThatFit(t *testing.T) {
	for _, c := range []*Cache[int, string]{
		{MaxBytes: 2 * (1000 + entryBytes), Idle: time.Hour},
		{MaxBytes: 9000, MaxEntries: 2, Idle: time.Hour},
	} {
		for key := range 3 {
			c.Put(key, "", 1000)
		}
		c.Put(3, "", 10000)
		if got := fmt.Sprint(keys(c, 4)); got != "[1 2]" {
			t.Errorf("kept %s", got)
		}
	}
}

func TestGoingRoundMoreThanFitsStillFindsEntries(t *testing.T) {
	c, hits := &Cache[int, string]{MaxBytes: 1000 * entryBytes, Idle: time.Hour}, 0
	for i := range 3 * 1100 {
		if _, found := c.Get(i % 1100); found {
			hits++
		} else {
			c.Put(i%1100, "", 0)
		}
	}
	if hits < 1000 {
		t.Errorf("%d hits in two further rounds of 1100", hits)
	}
}

func TestAnUnusedCacheIsEmptied(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &Cache[int, string]{MaxBytes: 1000, Idle: 3 * time.Minute}
		c.Put(0, "", 1)
		for _, step := range []struct{ minutes, want int }{{2, 1}, {2, 1}, {4, 0}} {
			time.Sleep(time.Duration(step.minutes) * time.Minute)
			if got := keys(c, 1); len(got) != step.want {
				t.Errorf("after a further %d minutes it kept %v", step.minutes, got)
			}
		}
	})
}
