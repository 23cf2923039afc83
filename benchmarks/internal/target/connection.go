package target

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/tls"
	"fmt"
	"net"
	"time"

	"github.com/valyala/fasthttp"
)

const connectionTimeout = 30 * time.Second

// Connection sends queries at the least cost to the client, which may share its cores with the server: requests are
// encoded beforehand, and a reply is decoded only if it may be a failure. It is for one goroutine.
type Connection struct {
	api      *API
	socket   net.Conn
	reader   *bufio.Reader
	response fasthttp.Response
}

// Connect opens a connection to the broker.
func (a *API) Connect() (*Connection, error) {
	c := &Connection{api: a}
	return c, c.dial()
}

// EncodeQuery returns the bytes of an HTTP request, for Send.
func (a *API) EncodeQuery(sql string) []byte {
	var request fasthttp.Request
	request.SetRequestURI(a.broker.String() + "/query/sql")
	request.Header.SetMethod(fasthttp.MethodPost)
	request.Header.SetContentType(jsonType)
	if a.authorization != "" {
		request.Header.Set("Authorization", a.authorization)
	}
	request.SetBodyRaw(object{"sql": sql}.encode())
	return []byte(request.String())
}

func (c *Connection) dial() error {
	broker := c.api.broker
	socket, err := net.DialTimeout("tcp", net.JoinHostPort(broker.Hostname(), cmp.Or(broker.Port(), broker.Scheme)), connectionTimeout)
	if err != nil {
		return err
	}
	if broker.Scheme == "https" {
		socket = tls.Client(socket, &tls.Config{ServerName: broker.Hostname()})
	}
	c.socket, c.reader = socket, bufio.NewReaderSize(socket, 16<<10)
	return nil
}

// Send runs a query, and reports whether its answer has rows. It connects again if the last query broke the connection.
func (c *Connection) Send(request []byte) (hasRows bool, err error) {
	if err = c.exchange(request); err != nil || c.response.ConnectionClose() {
		c.Close()
	}
	if err != nil {
		return false, err
	}
	body := c.response.Body()
	if status := c.response.StatusCode(); status != fasthttp.StatusOK {
		return false, fmt.Errorf("status %d: %.400s", status, body)
	}
	// Quotes within a value are escaped, so no row can hold these bytes.
	if bytes.Contains(body, []byte(`"rows":[[`)) && bytes.Contains(body, []byte(`"exceptions":[]`)) {
		return true, nil
	}
	rows, err := decodeReply(body)
	return len(rows) > 0, err
}

func (c *Connection) exchange(request []byte) error {
	if c.socket == nil {
		if err := c.dial(); err != nil {
			return err
		}
	}
	if err := c.socket.SetDeadline(time.Now().Add(connectionTimeout)); err != nil {
		return err
	}
	if _, err := c.socket.Write(request); err != nil {
		return err
	}
	return c.response.Read(c.reader)
}

// Close ends the connection.
func (c *Connection) Close() {
	if c.socket != nil {
		c.socket.Close()
		c.socket = nil
	}
}
