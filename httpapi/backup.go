package httpapi

import "math"

func (s *Server) backup(r *request) error {
	content, size, err := s.parts.Backup(r.ctx)
	if err != nil {
		return err
	}
	r.attach("gamay-backup.tar", "application/x-tar", content, size)
	return nil
}

func (s *Server) restoreBackup(r *request) error {
	only := r.arg("tableName")
	content, _, err := r.file(math.MaxInt64 / 2) // a backup is as large as its tables, whatever the limit on uploads
	if err != nil {
		return err
	}
	tables, err := s.parts.Controller.Backups.Restore(r.ctx, content, only)
	return r.reply(object{"status": "Backup restored", "tables": append([]string{}, tables...)}, err)
}
