package engine

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/engine/exec"
	"github.com/gamaydb/gamay/engine/physical"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

// What the rule StagedReplies of a dialect changes in a reply.

// stages holds the fields that Pinot's multi-stage engine adds. No limit cuts a join or a window short here.
type stages struct {
	JoinCut      bool           `json:"maxRowsInJoinReached"`
	WindowCut    bool           `json:"maxRowsInWindowReached"`
	JoinRows     int64          `json:"maxRowsInJoin"`
	WindowRows   int64          `json:"maxRowsInWindow"`
	OperatorRows int64          `json:"maxRowsInOperator"`
	Groups       int64          `json:"numGroups"`
	Root         *operatorStats `json:"stageStats"`
}

type operatorStats struct {
	Type     string           `json:"type"`
	Millis   int64            `json:"executionTimeMs"`
	Rows     int64            `json:"emittedRows"`
	Children []*operatorStats `json:"children,omitempty"`
}

// stagesOf describes a plan that has run.
func stagesOf(root *exec.Step) *stages {
	s := new(stages)
	last := s.add(root, map[*exec.Step]bool{})
	s.Root = &operatorStats{Type: "MAILBOX_RECEIVE", Millis: last.Millis, Rows: last.Rows, Children: []*operatorStats{last}}
	return s
}

func (s *stages) add(step *exec.Step, seen map[*exec.Step]bool) *operatorStats {
	stats := &operatorStats{Type: "TRANSFORM", Millis: step.Time().Milliseconds(), Rows: step.Rows.Load()}
	s.OperatorRows = max(s.OperatorRows, stats.Rows)
	switch op := step.Operator.(type) {
	case *exec.Scan:
		stats.Type = "LEAF"
		if op.Plan.Grouped {
			s.Groups = max(s.Groups, stats.Rows)
		}
	case *exec.Aggregate, exec.MergedGroups:
		stats.Type, s.Groups = "AGGREGATE", max(s.Groups, stats.Rows)
	case *exec.Join:
		stats.Type, s.JoinRows = "HASH_JOIN", max(s.JoinRows, stats.Rows)
	case *exec.Window:
		stats.Type, s.WindowRows = "WINDOW", max(s.WindowRows, stats.Rows)
	case *exec.Exchange:
		stats.Type = "MAILBOX_RECEIVE"
	case *exec.Sort, *exec.Limit:
		stats.Type = "SORT_OR_LIMIT"
	case *exec.Filter:
		stats.Type = "FILTER"
	case exec.Union:
		stats.Type = "UNION"
	case exec.Values:
		stats.Type = "LITERAL"
	}
	if seen[step] { // a shared one
		return stats
	}
	seen[step] = true
	for _, input := range step.Ran {
		stats.Children = append(stats.Children, s.add(input, seen))
	}
	return stats
}

// appendTo appends the fields, after a comma. s may be nil.
func (s *stages) appendTo(dst []byte) []byte {
	if s == nil {
		return dst
	}
	object, _ := json.Marshal(s) // which holds only numbers and names
	return append(append(dst, ','), object[1:len(object)-1]...)
}

// stagedLabels returns the types that the reply gives the columns: STRING for JSON, and none for a bare NULL.
func stagedLabels(plan *physical.Plan) []format.Field {
	labels := make([]format.Field, len(plan.Columns))
	for i, column := range plan.Columns {
		if column.Type == format.JSON {
			column.Type = format.String
		}
		if !plan.IsBareNull(i) {
			labels[i] = column
		}
	}
	return labels
}

// explanationInOneRow returns the statement's text, and its operators as an indented text or as JSON.
func explanationInOneRow(statement string, e *physical.Explanation, asJSON bool) ([]format.Field, vector.Batch) {
	type rel struct {
		ID       string   `json:"id"`
		Operator string   `json:"relOp"`
		Inputs   []string `json:"inputs"`
	}
	var text strings.Builder
	text.WriteString("Execution Plan\n")
	rels, byID, depths := []*rel{}, map[int64]*rel{}, map[int64]int{}
	for row, operator := range e.Rows[0].Texts {
		id, parent := e.Rows[1].Ints[row], e.Rows[2].Ints[row]
		if id < 0 { // which only counts segments
			continue
		}
		byID[id] = &rel{strconv.FormatInt(id, 10), operator, []string{}}
		rels = append(rels, byID[id])
		if above := byID[parent]; above != nil {
			above.Inputs, depths[id] = append(above.Inputs, byID[id].ID), depths[parent]+1
		}
		text.WriteString(strings.Repeat("  ", depths[id]) + operator + "\n")
	}
	plan := text.String()
	if asJSON {
		object, _ := json.Marshal(map[string]any{"rels": rels}) // which holds only texts
		plan = string(object)
	}
	columns := []format.Field{{Name: "SQL", Type: format.String}, {Name: "PLAN", Type: format.String}, {Name: "RULE_TIMINGS", Type: format.String}}
	rows := vector.NewBatch(&format.Schema{Fields: columns})
	for i, cell := range []string{statement, plan, ""} {
		rows[i].Append(format.Value{Text: cell})
	}
	return columns, rows
}
