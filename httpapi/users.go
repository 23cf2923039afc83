package httpapi

import (
	"context"
	"errors"
	"fmt"

	"github.com/gamaydb/gamay/httpapi/auth"
	"github.com/gamaydb/gamay/internal/refusal"
	"github.com/gamaydb/gamay/internal/reload"
)

// watchUsers reads the users file, if there is one, and follows its changes until ctx ends.
func (s *Server) watchUsers(ctx context.Context) (err error) {
	path := s.options.UsersFile
	if path == "" {
		return nil
	}
	if s.usersFile, err = reload.Open("users file", s.log, s.applyUsers, path); err != nil {
		return fmt.Errorf("users file %s: %w", path, err)
	}
	go s.usersFile.Watch(ctx)
	return nil
}

func (s *Server) applyUsers(contents [][]byte) error {
	users, err := auth.Parse(contents[0])
	if err != nil {
		return err
	}
	if s.users.Swap(users) != nil {
		s.audit.log.Info("audit", "event", "change", "action", "reload users")
	}
	return nil
}

func (s *Server) hasUsers() bool { return s.usersFile != nil }

// checkRename refuses to move a table out from under an entry of the users file, since those go by name.
func (s *Server) checkRename(r *request, table, to string) error {
	if !s.hasUsers() {
		return nil
	}
	user := s.users.Load().GainsByRename(table, to)
	if user == "" {
		return nil
	}
	who := "a user"
	if r.user.MayEverywhere(auth.Admin) {
		who = "user " + user
	}
	return refusal.Conflict.Errorf("the users file narrows the role of %s on %s, and would not under the name %s: "+
		"first give them an entry for %[3]s too", who, table, to)
}

// Reload reads the users file at once, and opens the audit log anew. Whatever fails stays as it was, and is logged.
func (s *Server) Reload() error {
	err := s.audit.reopen()
	if err != nil {
		s.log.Error("cannot open the audit log anew", "error", err)
	}
	if s.hasUsers() {
		err = errors.Join(err, s.usersFile.Reload())
	}
	return err
}
