package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"path/filepath"
	"slices"
	"time"

	"github.com/gamaydb/gamay/cluster/deepstore"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/ingest/live"
	"github.com/gamaydb/gamay/internal/vfs"
)

const refreshTimeout = time.Second

// link is the live.Cluster of a server.
type link struct{ *Server }

func (l link) Complete(ctx context.Context, request completion.Request) (completion.Reply, error) {
	return l.config.Nodes.Complete(ctx, request)
}

func (l link) Report(tableID, segment string, status live.Status) {
	l.reports.add(tableID, segment, status)
}

func (l link) HealthyElsewhere(tableID, segment string) bool {
	table := l.config.Cache.View().TableByID(tableID)
	return table != nil && slices.ContainsFunc(table.Replicas(segment), func(r meta.Replica) bool {
		return r.Server != l.config.ID && r.Serving() && r.Problem == ""
	})
}

func (l link) Refresh(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	if err := l.config.Cache.Sync(ctx); err != nil {
		l.config.Logger.Debug("cannot reread the metadata", "cause", err)
	}
}

// sharedPath returns where a folder that is the deep store keeps a file, if the server may link to it rather than
// hold a second copy. Only a lone server may: replicas that shared one file would share its damage too.
func (l link) sharedPath(key string) (string, bool) {
	if len(l.config.Cache.View().Members()) > 1 {
		return "", false
	}
	return deepstore.LocalPath(l.config.DeepStore, key)
}

// Upload tries the deep store, and then the leader.
func (l link) Upload(ctx context.Context, id FileID, path string) (string, error) {
	key := deepstore.Key(id.TableID, id.Segment, id.Hash)
	if shared, ok := l.sharedPath(key); ok && l.linkFile(path, shared) == nil {
		return key, nil
	}
	var direct error
	if store := l.config.DeepStore; store != nil {
		direct = sendFile(ctx, path, func(ctx context.Context, r io.Reader, size int64) error { return store.Put(ctx, key, r, size) })
		if direct == nil {
			return key, nil
		}
	}
	err := sendFile(ctx, path, func(ctx context.Context, r io.Reader, size int64) error {
		return l.config.Nodes.StoreThroughLeader(ctx, id, r, size)
	})
	if err != nil {
		return "", errors.Join(direct, fmt.Errorf("through the leader: %w", err))
	}
	return key, nil
}

// sendFile gives put the time that the file's size allows.
func sendFile(ctx context.Context, path string, put func(context.Context, io.Reader, int64) error) error {
	return deepstore.WithFile(path, func(r io.Reader, size int64) error {
		ctx, cancel := context.WithTimeout(ctx, deepstore.TransferTimeout(size))
		defer cancel()
		return put(ctx, r, size)
	})
}

// linkFile durably gives the file at from the second name to.
func (l link) linkFile(from, to string) error {
	if err := vfs.MkdirAll(l.config.FS, filepath.Dir(to)); err != nil {
		return err
	}
	temp := filepath.Join(filepath.Dir(to), rand.Text()+vfs.TempSuffix)
	if err := l.config.FS.Link(from, temp); err != nil {
		return err
	}
	// Renaming a link onto another of the same file leaves both.
	return errors.Join(vfs.Publish(l.config.FS, temp, to), l.config.FS.Remove(temp))
}

// origin is somewhere that a file can be fetched from.
type origin struct {
	name string
	open func(context.Context) (io.ReadCloser, error)
}

// Download tries each origin until one gives the right bytes.
func (l link) Download(ctx context.Context, id FileID, path string) error {
	key := deepstore.Key(id.TableID, id.Segment, id.Hash)
	if shared, ok := l.sharedPath(key); ok && l.linkFile(shared, path) == nil {
		return nil // nothing was copied, and the checksums are checked as it is loaded
	}
	table := l.config.Cache.View().TableByID(id.TableID)
	if table == nil || table.File(id.Segment) == nil || table.File(id.Segment).Hash != id.Hash {
		return fmt.Errorf("segment %s has been deleted or replaced", id.Segment)
	}
	segment := table.File(id.Segment)
	var failures []error
	for _, from := range l.origins(table, segment, id) {
		err := l.copyFrom(ctx, from, segment, path)
		if err == nil {
			return nil
		}
		failures = append(failures, fmt.Errorf("from %s: %w", from.name, err))
	}
	if len(failures) == 0 {
		return errors.New("neither the deep store nor a running server has the file")
	}
	return errors.Join(failures...)
}

// origins lists the deep store, the peers that hold the file in random order, and the leader.
func (l link) origins(table *meta.Table, segment *meta.Segment, id FileID) (origins []origin) {
	if store := l.config.DeepStore; store != nil && segment.Location != "" {
		origins = append(origins, origin{"the deep store", func(ctx context.Context) (io.ReadCloser, error) {
			r, _, err := store.Get(ctx, deepstore.Key(id.TableID, id.Segment, id.Hash))
			return r, err
		}})
	}
	peers := l.config.Cache.View().Holders(table, segment)
	for _, i := range mathrand.Perm(len(peers)) {
		if peers[i] != l.config.ID {
			origins = append(origins, origin{peers[i], func(ctx context.Context) (io.ReadCloser, error) {
				return l.config.Nodes.FetchFromPeer(ctx, peers[i], id)
			}})
		}
	}
	if segment.Location != "" {
		origins = append(origins, origin{"the leader", func(ctx context.Context) (io.ReadCloser, error) {
			return l.config.Nodes.FetchThroughLeader(ctx, id)
		}})
	}
	return origins
}

// copyFrom writes a segment's file to path, unless its bytes are wrong.
func (l link) copyFrom(ctx context.Context, from origin, segment *meta.Segment, path string) error {
	ctx, cancel := context.WithTimeout(ctx, deepstore.TransferTimeout(segment.Bytes))
	defer cancel()
	r, err := from.open(ctx)
	if err != nil {
		return err
	}
	defer r.Close()
	temp, err := vfs.WriteTemp(l.config.FS, filepath.Dir(path), func(w io.Writer) error {
		_, err := io.Copy(w, io.LimitReader(r, segment.Bytes))
		return err
	})
	if err != nil {
		return err
	}
	if err = deepstore.Verify(temp, segment.Hash); err == nil {
		err = vfs.Publish(l.config.FS, temp, path)
	}
	return errors.Join(err, l.config.FS.Remove(temp))
}
