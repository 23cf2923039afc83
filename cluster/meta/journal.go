package meta

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/gamaydb/gamay/cluster/meta/store"
)

// journalLength is how many changes are kept. A reader that falls further behind loads every record again.
const journalLength = 2048

// errBehind says that the journal no longer leads on from a view.
var errBehind = errors.New("the metadata journal has moved on")

// ErrStale says that a change was decided on a view that is no longer the latest, and was not written.
var ErrStale = errors.New("the metadata has changed meanwhile")

func entryPath(revision int64) string { return journalPath + "/" + strconv.FormatInt(revision, 10) }

// Write stores a change, provided that v is the latest view, and returns the view that follows.
// After an error that is neither ErrStale nor store.Refused, the change may have been stored all the same.
func Write(ctx context.Context, s store.Store, v *View, c *Change) (*View, error) {
	return write(ctx, s, v, c, encode(c))
}

func write(ctx context.Context, s store.Store, v *View, c *Change, entry []byte) (*View, error) {
	next := v.Apply(c)
	ops := []store.Op{store.Set(headPath, encode(next.head), v.headVersion), store.Create(entryPath(next.Revision), entry)}
	if next.Revision > journalLength {
		ops = append(ops, store.Delete(entryPath(next.Revision-journalLength), store.AnyVersion))
	}
	err := s.Apply(ctx, append(ops, recordOps(v, next, c)...)...)
	if errors.Is(err, store.ErrVersion) {
		return nil, ErrStale
	}
	if err != nil {
		return nil, err
	}
	return next, nil
}

// Load reads every record into a View, which knows of no running node. It sets up a store that is empty.
func Load(ctx context.Context, s store.Store) (*View, error) {
	for {
		v, err := readHead(ctx, s)
		if errors.Is(err, store.ErrNotFound) {
			if err = initialise(ctx, s, rand.Text()); err == nil || errors.Is(err, store.ErrExists) {
				v, err = readHead(ctx, s)
			}
		}
		if err != nil {
			return nil, err
		}
		// The records may change while they are read. Replaying the journal from before then mends any mixture.
		if err := readRecords(ctx, s, v); err != nil {
			return nil, err
		}
		changes, err := changesSince(ctx, s, v)
		if errors.Is(err, errBehind) {
			continue
		}
		for _, c := range changes {
			v = v.Apply(c)
		}
		return v, err
	}
}

func initialise(ctx context.Context, s store.Store, clusterID string) error {
	ops := []store.Op{store.Create(headPath, encode(head{ClusterID: clusterID}))}
	for _, path := range []string{journalPath, schemasPath, membersPath, tablesPath, livePath, replicasPath} {
		ops = append(ops, store.Create(path, nil))
	}
	return s.Apply(ctx, ops...)
}

// readHead returns a view that holds only the head.
func readHead(ctx context.Context, s store.Store) (*View, error) {
	node, err := s.Get(ctx, headPath)
	if err != nil {
		return nil, err
	}
	h, err := decode[head](headPath, node.Data)
	return &View{head: h, headVersion: node.Version}, err
}

func read[T any](ctx context.Context, s store.Store, path string) (record T, err error) {
	node, err := s.Get(ctx, path)
	if err != nil {
		return record, err
	}
	return decode[T](path, node.Data)
}

// readsInFlight hides the round trips to ZooKeeper.
const readsInFlight = 16

func readRecords(ctx context.Context, s store.Store, into *View) error {
	tables, err := children(ctx, s, tablesPath)
	if err != nil {
		return err
	}
	paths, err := children(ctx, s, append(tables, schemasPath, membersPath, viewsPath)...)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(readsInFlight)
	for _, path := range paths {
		reads.Go(func() error {
			c, err := read[Change](ctx, s, path)
			if errors.Is(err, store.ErrNotFound) {
				return nil
			}
			if err == nil {
				mu.Lock()
				defer mu.Unlock()
				into.patch(&c)
			}
			return err
		})
	}
	return reads.Wait()
}

// children returns the paths under those parents that still exist.
func children(ctx context.Context, s store.Store, parents ...string) (paths []string, err error) {
	for _, parent := range parents {
		names, err := s.List(ctx, parent)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		for _, name := range names {
			paths = append(paths, parent+"/"+name)
		}
	}
	return paths, nil
}

// changesSince returns the changes that lead from v to the latest view.
func changesSince(ctx context.Context, s store.Store, v *View) ([]*Change, error) {
	latest, err := readHead(ctx, s)
	switch {
	case err != nil:
		return nil, err
	case latest.ClusterID != v.ClusterID:
		return nil, fmt.Errorf("the metadata store now holds cluster %s, but this node belongs to %s", latest.ClusterID, v.ClusterID)
	case latest.Revision < v.Revision:
		return nil, fmt.Errorf("the metadata store went back from revision %d to %d: restart this node", v.Revision, latest.Revision)
	case latest.Revision-v.Revision > journalLength:
		return nil, errBehind
	}
	var changes []*Change
	for revision := v.Revision + 1; revision <= latest.Revision; revision++ {
		c, err := read[*Change](ctx, s, entryPath(revision))
		if errors.Is(err, store.ErrNotFound) {
			return nil, errBehind
		}
		if err != nil {
			return nil, err
		}
		changes = append(changes, c)
	}
	return changes, nil
}
