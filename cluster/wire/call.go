package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/refusal"
)

// maxMessage bounds a call or an answer that is held in memory.
const maxMessage = 1 << 30

// Origin returns the scheme, host and port of a node.
func Origin(at *meta.Instance) string {
	if at.TLS {
		return "https://" + at.Address()
	}
	return "http://" + at.Address()
}

func (n *Node) newCall(ctx context.Context, at *meta.Instance, operation string, body io.Reader) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, Origin(at)+"/node/"+operation, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set(headerVersion, Version)
	request.Header.Set(headerCluster, n.cache.View().ClusterID)
	request.Header.Set(headerSecret, n.options.Secret)
	// Every operation may be repeated. This key, which is not sent, lets net/http do so if a pooled connection has died.
	request.Header["Idempotency-Key"] = nil
	return request, nil
}

// Do sends any request to another node, over the pooled connections.
func (n *Node) Do(request *http.Request) (*http.Response, error) {
	response, err := n.client.Do(request)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = withoutAddresses(wrapped.Err)
	}
	return response, refusal.Unavailable.Wrap(err)
}

// send returns the answer to a call, or the other node's refusal as an error of the same kind.
func (n *Node) send(request *http.Request) (*http.Response, error) {
	response, err := n.Do(request)
	if err != nil || response.StatusCode == http.StatusOK {
		return response, err
	}
	defer response.Body.Close()
	refused := struct{ Error string }{response.Status}
	_ = json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&refused) // the status will do without a body
	return nil, refusal.Kind(response.StatusCode).Errorf("%s", refused.Error)
}

// exchange makes a call whose message and answer both fit in memory.
func (n *Node) exchange(ctx context.Context, at *meta.Instance, operation string, message []byte) ([]byte, error) {
	request, err := n.newCall(ctx, at, operation, bytes.NewReader(message))
	if err != nil {
		return nil, err
	}
	response, err := n.send(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return readMessage(response.Body, response.ContentLength)
}

func readMessage(body io.Reader, size int64) ([]byte, error) {
	if size < 0 || size > maxMessage {
		return nil, refusal.TooLarge.Errorf("a message between nodes must state its length, of at most %d bytes", maxMessage)
	}
	message := make([]byte, size)
	_, err := io.ReadFull(body, message)
	return message, err
}

// operation is a call with a JSON question of type Q, and a JSON answer of type A.
type operation[Q, A any] struct {
	name string
	role meta.Role
	run  func(ctx context.Context, n *Node, question Q) (A, error)
}

func (op operation[Q, A]) call(ctx context.Context, n *Node, at *meta.Instance, question Q) (answer A, err error) {
	if at.ID == n.id {
		return op.runHere(ctx, n, question)
	}
	message, err := json.Marshal(question)
	if err == nil {
		message, err = n.exchange(ctx, at, op.name, message)
	}
	if err == nil {
		err = json.Unmarshal(message, &answer)
	}
	if err != nil {
		return answer, fmt.Errorf("node %s: %w", at.ID, err)
	}
	return answer, nil
}

func (op operation[Q, A]) serve(ctx context.Context, n *Node, call incoming) (Reply, error) {
	var question Q
	message, err := readMessage(call.body, call.size)
	if err == nil {
		err = json.Unmarshal(message, &question)
	}
	if err != nil {
		return Reply{}, refusal.Invalid.Wrap(err)
	}
	answer, err := op.runHere(ctx, n, question)
	if err == nil {
		message, err = json.Marshal(answer)
	}
	return Reply{Bytes: message}, err
}

func (op operation[Q, A]) runHere(ctx context.Context, n *Node, question Q) (answer A, err error) {
	if op.role == meta.RoleServer && n.Server == nil || op.role == meta.RoleController && n.Controller == nil {
		return answer, n.lacks(op.role)
	}
	return op.run(ctx, n, question)
}
