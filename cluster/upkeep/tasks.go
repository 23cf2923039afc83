package upkeep

import (
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gamaydb/gamay/cluster/compaction"
	"github.com/gamaydb/gamay/cluster/leader"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/metrics"
	"github.com/gamaydb/gamay/internal/secret"
)

// TaskState says how a rewrite stands.
type TaskState string

// The states.
const (
	TaskRunning   TaskState = "RUNNING"
	TaskCompleted TaskState = "COMPLETED"
	TaskFailed    TaskState = "FAILED"
	TaskCancelled TaskState = "CANCELLED" // its inputs changed, or its caller left
)

// Task describes a rewrite that this controller has run, or is running.
type Task struct {
	ID    string          `json:"id"`
	Table string          `json:"table"`
	Type  compaction.Kind `json:"type"`
	State TaskState       `json:"state"`
	// Progress goes from 0 to 1.
	Progress   float64 `json:"progress"`
	StartedMs  int64   `json:"startedMs"`
	FinishedMs int64   `json:"finishedMs,omitempty"`

	InputSegments  int    `json:"inputSegments"`
	InputRows      int    `json:"inputRows"`
	InputBytes     int64  `json:"inputBytes"`
	OutputSegments int    `json:"outputSegments"`
	OutputRows     int    `json:"outputRows"`
	OutputBytes    int64  `json:"outputBytes"`
	Error          string `json:"error,omitempty"`

	tableID string
}

// tasksKept is how many tasks can be asked about.
const tasksKept = 200

// taskList keeps the latest tasks, and their metrics.
type taskList struct {
	leader         *leader.Leader
	ended, written *prometheus.CounterVec

	mu    sync.Mutex
	tasks []*Task // oldest first
}

func newTaskList(registry *metrics.Registry, l *leader.Leader) *taskList {
	list := &taskList{
		leader:  l,
		ended:   registry.Counter("rewriteTasks", "Merges, compactions and rollups that have ended.", "type", "state"),
		written: registry.Counter("rewriteBytesWritten", "Bytes of the segments that they have committed.", "type"),
	}
	registry.GaugeFunc("rewriteTaskProgress", "How far the running one has come, from 0 to 1.", []string{"table", "type"}, func(emit metrics.Emit) {
		for _, task := range list.all() {
			if task.State == TaskRunning {
				emit(task.Progress, task.Table, string(task.Type))
			}
		}
	})
	return list
}

// Tasks returns the latest rewrites of the tables that still exist, newest first.
func (r *Rewriter) Tasks() []Task { return r.tasks.all() }

func (l *taskList) all() (tasks []Task) {
	view := l.leader.View()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, task := range slices.Backward(l.tasks) {
		t := view.TableByID(task.tableID)
		if t != nil {
			tasks = append(tasks, *task)
			tasks[len(tasks)-1].Table = t.Name()
		}
	}
	return tasks
}

// failedWithin reports whether a task of a table has failed lately.
func (l *taskList) failedWithin(t *meta.Table, period time.Duration) bool {
	since := l.leader.Now().Add(-period).UnixMilli()
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.tasks, func(task *Task) bool {
		return task.tableID == t.ID && task.State == TaskFailed && task.FinishedMs >= since
	})
}

// runningTask is how a job reports on itself.
type runningTask struct {
	list *taskList
	task *Task
}

func (l *taskList) start(job *compaction.Swap) *runningTask {
	task := &Task{ID: job.ID, Type: job.Kind, State: TaskRunning, StartedMs: l.leader.Now().UnixMilli(), tableID: job.From.ID}
	task.InputSegments, task.InputRows, task.InputBytes = measure(job.Inputs)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tasks = append(l.tasks[max(0, len(l.tasks)+1-tasksKept):], task)
	return &runningTask{l, task}
}

func measure(segments []*meta.Segment) (n, rows int, bytes int64) {
	for _, s := range segments {
		rows, bytes = rows+s.Rows, bytes+s.Bytes
	}
	return len(segments), rows, bytes
}

// advance notes that more rows have been read. The rest of the way is for encoding, storing and loading.
func (t *runningTask) advance(rows int) {
	const readingShare = 0.8
	t.list.mu.Lock()
	defer t.list.mu.Unlock()
	t.task.Progress += readingShare * float64(rows) / float64(t.task.InputRows)
}

func (t *runningTask) finish(outputs []*meta.Segment, err error, cancelled bool) {
	t.list.mu.Lock()
	defer t.list.mu.Unlock()
	task := t.task
	task.FinishedMs = t.list.leader.Now().UnixMilli()
	switch {
	case err == nil:
		task.State, task.Progress = TaskCompleted, 1
		task.OutputSegments, task.OutputRows, task.OutputBytes = measure(outputs)
		t.list.written.WithLabelValues(string(task.Type)).Add(float64(task.OutputBytes))
	case cancelled:
		task.State, task.Error = TaskCancelled, secret.InText(err.Error())
	default:
		task.State, task.Error = TaskFailed, secret.InText(err.Error())
	}
	t.list.ended.WithLabelValues(string(task.Type), string(task.State)).Inc()
}
