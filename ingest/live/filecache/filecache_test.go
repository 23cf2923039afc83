package filecache

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
)

// disk stands in for a folder. A file is named by its size, and takes room until it is both deleted and closed.
type disk struct {
	mu            sync.Mutex
	linked        map[int64]*file
	used, peak    int64
	fetches, open int
}

type file struct {
	bytes           int64
	deleted, closed bool
}

func newCache(limit int64) (*Cache[int64, *file], *disk) {
	d := &disk{linked: map[int64]*file{}}
	return New(limit, d.close, d.remove), d
}

func (d *disk) fetch(bytes int64) Fetch[*file] {
	return func(context.Context) (*file, int64, error) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.linked[bytes] = &file{bytes: bytes}
		d.used, d.fetches, d.open = d.used+bytes, d.fetches+1, d.open+1
		d.peak = max(d.peak, d.used)
		return d.linked[bytes], bytes, nil
	}
}

func (d *disk) close(f *file) {
	d.mu.Lock()
	defer d.mu.Unlock()
	f.closed = true
	d.open--
	if f.deleted {
		d.used -= f.bytes
	}
}

func (d *disk) remove(key int64) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if f := d.linked[key]; f != nil {
		f.deleted = true
		delete(d.linked, key)
	}
	return nil
}

func (d *disk) isOpen(f *file) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return !f.closed
}

func touch(t *testing.T, c *Cache[int64, *file], d *disk, keys ...int64) {
	t.Helper()
	for _, key := range keys {
		_, release, err := c.Get(t.Context(), key, key, d.fetch(key))
		if err != nil {
			t.Fatal(err)
		}
		release()
	}
}

func TestTheLimitHoldsUnderManyUsers(t *testing.T) {
	const limit = 100
	c, d := newCache(limit)
	var users sync.WaitGroup
	for seed := range uint64(12) {
		users.Go(func() {
			random := rand.New(rand.NewPCG(seed, 1))
			for range 500 {
				key := 1 + random.Int64N(60)
				ctx, cancel := context.WithCancel(t.Context())
				switch random.IntN(10) {
				case 0:
					go cancel()
				case 1:
					_ = c.Forget(func(k int64) bool { return k%7 == key%7 })
				}
				f, release, err := c.Get(ctx, key, key, d.fetch(key))
				if err == nil {
					if f.bytes != key || !d.isOpen(f) {
						t.Errorf("asked for file %d, and got %d or a closed one", key, f.bytes)
					}
					release()
				} else if ctx.Err() == nil {
					t.Error(err)
				}
				cancel()
			}
		})
	}
	users.Wait()
	if err := c.Forget(func(int64) bool { return true }); err != nil {
		t.Fatal(err)
	}
	if d.peak > limit || d.used != 0 || d.open != 0 || c.Used() != 0 {
		t.Errorf("the disk peaked at %d; at the end it has %d bytes and %d open files, and the cache counts %d", d.peak, d.used, d.open, c.Used())
	}
}

func TestTheLongestUnusedFileIsEvicted(t *testing.T) {
	c, d := newCache(35)
	touch(t, c, d, 10, 11, 12, 10, 13, 10, 12)
	if d.fetches != 4 || d.linked[11] != nil {
		t.Errorf("%d fetches left %v", d.fetches, d.linked)
	}
}

func TestAFileBeyondTheLimitIsKeptOnlyWhileItIsUsed(t *testing.T) {
	c, d := newCache(35)
	touch(t, c, d, 10, 50)
	if d.peak != 50 || d.used != 0 {
		t.Errorf("the disk peaked at %d, and is left with %d", d.peak, d.used)
	}
}

func TestAFetchOutlastsItsCallerButNotForget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, d := newCache(35)
		proceed := make(chan struct{})
		abandon := func(key int64) {
			ctx, cancel := context.WithCancel(t.Context())
			_, _, err := c.Get(ctx, key, key, func(fetching context.Context) (*file, int64, error) {
				cancel()
				select {
				case <-proceed:
					return d.fetch(key)(fetching)
				case <-fetching.Done():
					return nil, 0, fetching.Err()
				}
			})
			if !errors.Is(err, context.Canceled) {
				t.Errorf("a cancelled Get gave %v", err)
			}
		}
		abandon(10)
		abandon(11)
		if err := c.Forget(func(key int64) bool { return key == 11 }); err != nil {
			t.Fatal(err)
		}
		close(proceed)
		synctest.Wait()
		if _, release := c.Cached(10); release == nil || c.Used() != 10 {
			t.Errorf("the cache holds %v, and counts %d bytes", d.linked, c.Used())
		}
	})
}

func TestAFailedFetchIsTriedAgain(t *testing.T) {
	c, d := newCache(35)
	errDown := errors.New("down")
	_, _, err := c.Get(t.Context(), 10, 10, func(context.Context) (*file, int64, error) { return nil, 0, errDown })
	if !errors.Is(err, errDown) || c.Used() != 0 {
		t.Errorf("Get gave %v, and the cache counts %d bytes", err, c.Used())
	}
	touch(t, c, d, 10)
}
