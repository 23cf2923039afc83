package target

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gamaydb/gamay/benchmarks/internal/workload"
)

// uploads is how many parts are on their way at once, so that one is read while another's segment is written.
const uploads = 2

func (a *API) Load(ctx context.Context, table *workload.Table, parts []workload.Part) (time.Duration, error) {
	if err := errors.Join(a.EndStream(ctx, table), a.drop(ctx, table, "OFFLINE")); err != nil {
		return 0, err
	}
	if err := a.create(ctx, "/schemas", schema(table)); err != nil {
		return 0, err
	}
	if err := a.create(ctx, "/tables", tableConfig(table, "OFFLINE")); err != nil {
		return 0, err
	}
	began := time.Now()
	group, uploading := errgroup.WithContext(ctx)
	group.SetLimit(uploads)
	for _, part := range parts {
		group.Go(func() error { return a.Upload(uploading, table, part) })
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	err := Await(ctx, 20*time.Millisecond, func() error { return CheckRows(ctx, a, table.Name(), table.Rows) })
	return time.Since(began), err
}

// Upload adds a part to a table that Load has created.
func (a *API) Upload(ctx context.Context, table *workload.Table, part workload.Part) error {
	return a.upload(ctx, table, part, object{"inputFormat": "csv"})
}

func (a *API) upload(ctx context.Context, table *workload.Table, part workload.Part, settings object) error {
	body, pipe := io.Pipe()
	defer body.Close()
	form := multipart.NewWriter(pipe)
	go func() {
		file, err := form.CreateFormFile("file", filepath.Base(part.Path))
		if err == nil {
			err = part.CopyTo(file)
		}
		if err == nil {
			err = form.Close()
		}
		pipe.CloseWithError(err)
	}()
	arguments := url.Values{"tableNameWithType": {table.Name() + "_OFFLINE"}, "batchConfigMapStr": {string(settings.encode())}}
	_, err := a.call(ctx, http.MethodPost, a.controller, "/ingestFromFile?"+arguments.Encode(), form.FormDataContentType(), body)
	return err
}

// create waits out a conflict, since a table may be dropped in the background.
func (a *API) create(ctx context.Context, path string, document object) error {
	var err error
	_ = Await(ctx, time.Second, func() error {
		if _, err = a.call(ctx, http.MethodPost, a.controller, path, jsonType, bytes.NewReader(document.encode())); hasStatus(err, http.StatusConflict) {
			return err
		}
		return nil
	})
	return err
}

// Drop drops a table that Load has created.
func (a *API) Drop(ctx context.Context, table *workload.Table) error {
	return a.drop(ctx, table, "OFFLINE")
}

func (a *API) drop(ctx context.Context, table *workload.Table, half string) error {
	_, err := a.control(ctx, http.MethodDelete, "/tables/"+table.Name()+"?retention=0d&type="+half)
	if hasStatus(err, http.StatusNotFound) {
		return nil
	}
	return err
}

func (a *API) Size(ctx context.Context, table *workload.Table) (int64, error) {
	text, err := a.control(ctx, http.MethodGet, "/tables/"+table.Name()+"/size")
	if err != nil {
		return 0, err
	}
	var size struct{ ReportedSizeInBytes int64 }
	err = json.Unmarshal(text, &size)
	return size.ReportedSizeInBytes, err
}

// BeginStream gives a loaded table a realtime half that takes pushed rows. Only Gamay has such streams.
func (a *API) BeginStream(ctx context.Context, table *workload.Table) error {
	config := tableConfig(table, "REALTIME")
	config["ingestionConfig"] = object{"streamIngestionConfig": object{"streamConfigMaps": []object{{
		"streamType": "push",
		"realtime.segment.flush.threshold.segment.rows": "1000000",
	}}}}
	if err := a.EndStream(ctx, table); err != nil {
		return err
	}
	if err := a.create(ctx, "/tables", config); err != nil {
		return err
	}
	// With the boundary pinned, the loaded rows count whatever times the stream brings.
	if _, err := a.control(ctx, http.MethodPost, "/tables/"+table.Name()+"/timeBoundary"); err != nil {
		return err
	}
	return Await(ctx, 20*time.Millisecond, func() error { return CheckRows(ctx, a, table.Name(), table.Rows) })
}

// Push appends JSON lines to the stream.
func (a *API) Push(ctx context.Context, table *workload.Table, lines []byte) error {
	_, err := a.call(ctx, http.MethodPost, a.controller, "/ingest/"+table.Name(), "application/x-ndjson", bytes.NewReader(lines))
	return err
}

// EndStream drops the realtime half, if there is one, which leaves the table as it was loaded.
func (a *API) EndStream(ctx context.Context, table *workload.Table) error {
	return a.drop(ctx, table, "REALTIME")
}

func schema(table *workload.Table) object {
	fields := map[string][]object{}
	for _, column := range table.Columns {
		role, field := "dimensionFieldSpecs", object{"name": column.Name, "dataType": column.Type}
		if column.Name == table.TimeColumn {
			role, field["format"], field["granularity"] = "dateTimeFieldSpecs", "1:MILLISECONDS:EPOCH", "1:MILLISECONDS"
		} else if column.Metric {
			role = "metricFieldSpecs"
		}
		fields[role] = append(fields[role], field)
	}
	document := object{"schemaName": table.Name()}
	for role, list := range fields {
		document[role] = list
	}
	return document
}

func tableConfig(table *workload.Table, half string) object {
	wanted := table.Indexes
	indexes := object{"noDictionaryColumns": table.ColumnNames(func(column workload.Column) bool { return column.Raw })}
	if wanted.Filters != nil {
		indexes["invertedIndexColumns"] = wanted.Filters
	}
	if wanted.Lookups != nil {
		indexes["bloomFilterColumns"] = wanted.Lookups
	}
	if wanted.RollupBy != nil {
		totals := slices.Concat([]string{"COUNT__*"}, formatEach("SUM__%s", wanted.RollupSums))
		indexes["starTreeIndexConfigs"] = []object{{"dimensionsSplitOrder": wanted.RollupBy, "functionColumnPairs": totals, "maxLeafRecords": 100}}
	}
	segments := object{"replication": "1"}
	config := object{
		"tableName": table.Name(), "tableType": half, "tenants": object{}, "metadata": object{},
		"segmentsConfig": segments, "tableIndexConfig": indexes,
	}
	if table.TimeColumn != "" {
		segments["timeColumnName"] = table.TimeColumn
		config["routing"] = object{"segmentPrunerTypes": []string{"time"}}
	}
	return config
}
