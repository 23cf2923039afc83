package httpapi

import (
	"crypto/rand"

	"github.com/gamaydb/gamay/cluster/upkeep"
	"github.com/gamaydb/gamay/internal/config"
)

func (s *Server) listTasks(r *request) error {
	only, tasks := r.arg("tableName"), []upkeep.Task{}
	for _, task := range s.parts.Controller.Rewriter.Tasks() {
		raw, _ := config.SplitName(task.Table)
		if r.mayRead(raw) && (only == "" || only == raw || only == task.Table) {
			tasks = append(tasks, task)
		}
	}
	return r.reply(object{"tasks": tasks}, nil)
}

func (s *Server) taskNames(r *request) error { return r.reply(s.parts.Controller.TaskNames(), nil) }

func (s *Server) runTask(r *request) error {
	name := r.required("taskname")
	if r.faulty != nil {
		return r.faulty
	}
	return r.reply(object{"taskId": "api-" + rand.Text()[:8], "isSuccessful": true}, s.parts.Controller.RunTask(r.ctx, name))
}
