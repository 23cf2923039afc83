package httpapi

import (
	"cmp"

	"github.com/gamaydb/gamay/cluster/broker"
	"github.com/gamaydb/gamay/internal/refusal"
)

func (s *Server) setBoundary(r *request) error {
	mode := cmp.Or(r.arg("mode"), broker.Pinned)
	if mode != broker.Pinned && mode != broker.Formula && mode != broker.Gapless {
		return refusal.Invalid.Errorf("the argument mode is %q, but must be pinned, formula or gapless", mode)
	}
	boundary, err := s.parts.Broker.BoundaryFor(r.table.Raw, mode)
	if err == nil {
		err = s.parts.Controller.Tables.SetBoundary(r.ctx, r.table.Raw, boundary)
	}
	if boundary.Pinned == nil {
		return r.status(err, "Time boundary mode is now %s", mode)
	}
	return r.status(err, "Time boundary successfully updated to: %d", *boundary.Pinned)
}

func (s *Server) removeBoundary(r *request) error {
	boundary, err := s.parts.Broker.BoundaryFor(r.table.Raw, broker.Gapless)
	if err == nil {
		err = s.parts.Controller.Tables.SetBoundary(r.ctx, r.table.Raw, boundary)
	}
	return r.status(err, "Time boundary successfully removed")
}

func (s *Server) boundary(r *request) error {
	return r.reply(s.parts.Broker.TimeBoundary(r.ctx, r.table.Raw))
}
