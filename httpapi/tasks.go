package httpapi

import (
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
