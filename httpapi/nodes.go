package httpapi

import "math"

// nodeCall mounts the protocol between nodes.
func (s *Server) nodeCall(r *request) error {
	body, err := r.body(math.MaxInt64)
	if err != nil {
		return err
	}
	reply, err := s.parts.Serve(r.ctx, r.param(0), r.header, body, int64(r.http.Request.Header.ContentLength()))
	if err != nil {
		return err
	}
	r.http.SetContentType("application/octet-stream")
	if reply.Stream != nil {
		r.http.SetBodyStream(reply.Stream, int(reply.Size))
	} else {
		r.http.Response.SetBodyRaw(reply.Bytes)
	}
	return nil
}
