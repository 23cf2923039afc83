package report

import (
	"slices"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/refusal"
)

func (r Report) job(id string) (*meta.Table, *meta.Job, error) {
	for _, t := range r.tables() {
		for _, job := range t.Jobs() {
			if job.ID == id {
				return t, job, nil
			}
		}
	}
	return nil, nil, refusal.NotFound.Errorf("job %s does not exist, or is too old to be remembered", id)
}

// CheckJob returns an error unless a job exists, and belongs to a visible table.
func (r Report) CheckJob(id string) error {
	_, _, err := r.job(id)
	return err
}

// ForceCommitStatus lists the segments of a forced commit that are not yet DONE.
func (r Report) ForceCommitStatus(id string) (any, error) {
	t, job, err := r.job(id)
	if err != nil {
		return nil, err
	}
	waiting := []string{}
	for _, name := range job.Segments {
		if s := t.Segment(name); s != nil && !s.Complete() {
			waiting = append(waiting, name)
		}
	}
	return object{
		"jobId": id, "tableName": t.Name(), "submissionTimeMs": job.Created, "segmentsForceCommitted": orEmpty(job.Segments),
		"segmentsYetToBeCommitted": waiting, "numberOfSegmentsYetToBeCommitted": len(waiting),
	}, nil
}

// ReloadStatus counts the replicas that a reload covers, and those that have done it.
func (r Report) ReloadStatus(id string) (any, error) {
	t, job, err := r.job(id)
	if err != nil {
		return nil, err
	}
	total, done, problems := 0, 0, map[string]string{}
	for s := range t.Segments() {
		if !s.Complete() || len(job.Segments) > 0 && !slices.Contains(job.Segments, s.Name) {
			continue
		}
		for _, server := range s.Servers {
			total++
			if replica := t.Replica(s.Name, server); replica.Serving() && replica.Reload >= job.Reload {
				done++
			} else if replica.Problem != "" {
				problems[s.Name] = replica.Problem
			}
		}
	}
	status := "IN_PROGRESS"
	if done == total {
		status = "COMPLETED"
	}
	return object{
		"status": status, "totalSegmentCount": total, "successCount": done, "problems": problems,
		"metadata": object{"jobId": id, "tableName": t.Name(), "submissionTimeMs": job.Created},
	}, nil
}
