package engine

import "io"

// replyStream is where the JSON of a long reply goes while it is being encoded.
type replyStream struct {
	out   io.Writer
	piece int
}

func (s replyStream) drain(dst []byte) []byte {
	if s.out == nil || len(dst) < s.piece {
		return dst
	}
	_, _ = s.out.Write(dst)
	return dst[:0]
}

// StreamJSON is AppendJSON in bounded memory. Whenever dst holds a piece's bytes, they are written to out, which has to
// remember its own errors. What is returned follows all that out was given.
func (r *Reply) StreamJSON(dst []byte, piece int, out io.Writer) []byte {
	r.stream = replyStream{out, piece}
	dst = r.AppendJSON(dst)
	r.stream = replyStream{}
	return dst
}
