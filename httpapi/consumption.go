package httpapi

import (
	"strconv"

	"github.com/gamaydb/gamay/cluster/controller"
	"github.com/gamaydb/gamay/internal/refusal"
)

func (s *Server) pause(r *request) error {
	if err := s.parts.Controller.Consumption.Pause(r.ctx, r.table.String(), r.arg("comment")); err != nil {
		return err
	}
	return s.pauseStatus(r)
}

func (s *Server) resume(r *request) error {
	options := controller.ResumeOptions{From: r.arg("consumeFrom"), KeysUnmoved: r.flag("keysUnmoved", false)}
	if r.faulty != nil {
		return r.faulty
	}
	if err := s.parts.Controller.Consumption.Resume(r.ctx, r.table.String(), options); err != nil {
		return err
	}
	return s.pauseStatus(r)
}

func (s *Server) pauseStatus(r *request) error {
	return r.reply(s.report(r).PauseStatus(r.table.String()))
}

func (s *Server) forceCommit(r *request) error {
	var partitions []int
	for _, text := range r.list("partitions") {
		partition, err := strconv.Atoi(text)
		if err != nil {
			return refusal.Invalid.Errorf("the argument partitions holds %q, which is not a number", text)
		}
		partitions = append(partitions, partition)
	}
	id, err := s.parts.Controller.Consumption.ForceCommit(r.ctx, r.table.String(), partitions, r.list("segments"))
	return r.reply(object{"forceCommitStatus": "SUCCESS", "jobMetaZKWriteStatus": "SUCCESS", "forceCommitJobId": id}, err)
}

func (s *Server) forceCommitStatus(r *request) error {
	return r.reply(s.report(r).ForceCommitStatus(r.param(0)))
}

func (s *Server) consumingSegments(r *request) error {
	return r.reply(s.report(r).Consuming(r.ctx, r.table.String()))
}

func (s *Server) partitions(r *request) error {
	return r.reply(s.report(r).Partitions(r.table.String()))
}

func (s *Server) acceptLosses(r *request) error {
	if err := s.parts.Controller.Consumption.AcceptLosses(r.ctx, r.table.String()); err != nil {
		return err
	}
	return s.partitions(r)
}

func (s *Server) rejectedMessages(r *request) error {
	return r.reply(s.report(r).Rejected(r.ctx, r.table.String()))
}

func (s *Server) reingest(r *request) error {
	if s.parts.Server == nil {
		return refusal.Invalid.Errorf("this node is not a server: call one that the segment is assigned to")
	}
	return r.status(s.parts.Server.Reingest(r.param(0)), "Reingestion of segment %s has started", r.param(0))
}
