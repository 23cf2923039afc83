package wire

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"

	"github.com/gamaydb/gamay/cluster/deepstore"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/server"
	"github.com/gamaydb/gamay/internal/refusal"
)

const (
	peerOperation  = "segment"
	fetchOperation = "fetch"
	storeOperation = "store"
	copyOperation  = "copy"
)

// FetchFromPeer opens a server's copy of a segment file.
func (n *Node) FetchFromPeer(ctx context.Context, id string, file server.FileID) (io.ReadCloser, error) {
	at := n.cache.View().Instance(id)
	if at == nil {
		return nil, refusal.Unavailable.Errorf("server %s is not running", id)
	}
	return n.transfer(ctx, at, peerOperation, servePeerFile, file, http.NoBody, 0)
}

// FetchThroughLeader opens the deep store's copy of a segment file, by way of the lead controller.
func (n *Node) FetchThroughLeader(ctx context.Context, file server.FileID) (io.ReadCloser, error) {
	leader, err := n.leader()
	if err != nil {
		return nil, err
	}
	return n.transfer(ctx, leader, fetchOperation, serveStoredFile, file, http.NoBody, 0)
}

// FetchFromController opens the copy of a segment file in a controller's own deep store.
func (n *Node) FetchFromController(ctx context.Context, at *meta.Instance, file server.FileID) (io.ReadCloser, error) {
	return n.transfer(ctx, at, copyOperation, serveOwnCopy, file, http.NoBody, 0)
}

// StoreThroughLeader has the lead controller put a segment file in the deep store.
func (n *Node) StoreThroughLeader(ctx context.Context, file server.FileID, content io.Reader, size int64) error {
	leader, err := n.leader()
	if err != nil {
		return err
	}
	answer, err := n.transfer(ctx, leader, storeOperation, serveStore, file, io.NopCloser(content), size)
	if answer != nil {
		return answer.Close()
	}
	return err
}

// transfer makes a call about one file. Its id travels in a header, which leaves the body free for the content.
func (n *Node) transfer(ctx context.Context, at *meta.Instance, operation string, here handler,
	file server.FileID, content io.Reader, size int64) (io.ReadCloser, error) {
	id, err := json.Marshal(file)
	if err != nil {
		return nil, err
	}
	header := url.QueryEscape(string(id))
	if at.ID == n.id {
		reply, err := here(ctx, n, incoming{func(string) []byte { return []byte(header) }, content, size})
		return reply.Stream, err
	}
	request, err := n.newCall(ctx, at, operation, content)
	if err != nil {
		return nil, err
	}
	request.ContentLength = size
	request.Header.Set(headerFile, header)
	response, err := n.send(request)
	if err != nil {
		return nil, fmt.Errorf("node %s: %w", at.ID, err)
	}
	return response.Body, nil
}

func (call incoming) file() (file server.FileID, err error) {
	id, err := url.QueryUnescape(string(call.header(headerFile)))
	if err == nil {
		err = json.Unmarshal([]byte(id), &file)
	}
	return file, refusal.Invalid.Wrap(err)
}

func servePeerFile(_ context.Context, n *Node, call incoming) (Reply, error) {
	id, err := call.file()
	if err != nil {
		return Reply{}, err
	}
	if n.Server == nil {
		return Reply{}, n.lacks(meta.RoleServer)
	}
	file, err := n.Server.OpenSegment(id)
	if err != nil {
		return Reply{}, markAbsent(err)
	}
	info, err := file.Stat()
	if err != nil {
		return Reply{}, errors.Join(err, file.Close())
	}
	return Reply{Stream: file, Size: info.Size()}, nil
}

// storedFile returns the file that a call to the deep store is about.
func (n *Node) storedFile(call incoming) (server.FileID, error) {
	if n.Controller == nil {
		return server.FileID{}, n.lacks(meta.RoleController)
	}
	return call.file()
}

func serveStoredFile(ctx context.Context, n *Node, call incoming) (Reply, error) {
	id, err := n.storedFile(call)
	if err != nil {
		return Reply{}, err
	}
	content, size, err := n.Controller.Mirror.Get(ctx, deepstore.Key(id.TableID, id.Segment, id.Hash))
	return Reply{Stream: content, Size: size}, markAbsent(err)
}

// serveOwnCopy asks no other node, or two controllers that lack a file would ask each other for ever.
func serveOwnCopy(ctx context.Context, n *Node, call incoming) (Reply, error) {
	id, err := n.storedFile(call)
	if err != nil {
		return Reply{}, err
	}
	content, size, err := n.Deep.Get(ctx, deepstore.Key(id.TableID, id.Segment, id.Hash))
	if err != nil {
		return Reply{}, markAbsent(err)
	}
	return Reply{Stream: content, Size: size}, nil
}

func serveStore(ctx context.Context, n *Node, call incoming) (Reply, error) {
	id, err := n.storedFile(call)
	if err == nil {
		_, err = n.Controller.Segments.StoreFile(ctx, id.TableID, id.Segment, id.Hash, call.body)
	}
	return Reply{}, err
}

func markAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, deepstore.ErrNotFound) {
		return refusal.NotFound.Wrap(err)
	}
	return err
}
