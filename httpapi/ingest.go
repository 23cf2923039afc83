package httpapi

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/httpapi/auth"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

// target returns the offline table that an argument names, if the user may add to it.
func (r *request) target(argument string) (tableName, error) {
	table := r.tableCalled(r.required(argument))
	if r.faulty != nil {
		return table, r.faulty
	}
	table.Type = cmp.Or(table.Type, config.Offline)
	return table, r.allow(auth.Ingest, table.Raw)
}

func (s *Server) ingestFromFile(r *request) error {
	table, err := r.target("tableNameWithType")
	if err != nil {
		return err
	}
	content, name, err := r.file(s.options.MaxUpload)
	if err != nil {
		return err
	}
	return s.ingest(r, table, cmp.Or(name, r.arg("fileName"), "the uploaded file"), content)
}

func (s *Server) ingestFromURI(r *request) error {
	source := r.required("sourceURIStr")
	table, err := r.target("tableNameWithType")
	if err != nil {
		return err
	}
	content, name, err := s.sources.Open(r.ctx, source)
	if err != nil {
		return err
	}
	defer content.Close()
	return s.ingest(r, table, name, limit(content, s.options.MaxUpload))
}

func (s *Server) ingest(r *request, table tableName, fileName string, content io.Reader) error {
	segments, err := s.parts.Uploader.IngestFile(r.ctx, table.String(), r.arg("batchConfigMapStr"), fileName, content,
		r.arg("segmentLineageEntryId"))
	status := fmt.Sprintf("Successfully ingested file into table: %s as segment: %s", table, strings.Join(segments, ", "))
	if len(segments) == 0 {
		status, segments = fmt.Sprintf("The file holds no rows for table: %s", table), []string{}
	}
	return r.reply(object{"status": status, "segments": segments}, err)
}

func (s *Server) uploadSegment(r *request) error {
	overwrite := r.flag("allowRefresh", true)
	table, err := r.target("tableName")
	if err != nil {
		return err
	}
	content, fileName, err := s.openUpload(r)
	if err != nil {
		return err
	}
	defer content.Close()
	if strings.HasSuffix(fileName, ".tar.gz") {
		return refusal.Invalid.Errorf("%s looks like a Pinot segment, which Gamay cannot read: load its rows from files or the stream", fileName)
	}
	name := cmp.Or(r.arg("segmentName"), strings.TrimSuffix(fileName, segmentExtension))
	if name == "" {
		return refusal.Invalid.Errorf("the argument segmentName is required where the file has no name")
	}
	naming := meta.NamedByUser
	if r.arg("mergeable") == "true" {
		naming = meta.NameGenerated
	}
	err = s.parts.Uploader.UploadSegment(r.ctx, table.String(), name, naming, limit(content, s.options.MaxUpload), overwrite,
		r.arg("segmentLineageEntryId"), r.arg("restOf"))
	return r.status(err, "Successfully uploaded segment: %s of table: %s", name, table)
}

const segmentExtension = ".gamay"

func (s *Server) openUpload(r *request) (content io.ReadCloser, name string, err error) {
	switch kind := strings.ToUpper(string(r.header("UPLOAD_TYPE"))); kind {
	case "", "SEGMENT":
		file, name, err := r.file(s.options.MaxUpload)
		return io.NopCloser(file), name, err
	case "URI":
		if err := r.allowEverywhere(auth.Admin); err != nil {
			return nil, "", err
		}
		return s.sources.Open(r.ctx, string(r.header("DOWNLOAD_URI")))
	default:
		return nil, "", refusal.Invalid.Errorf("UPLOAD_TYPE %.40q is not supported: use SEGMENT or URI", kind)
	}
}
