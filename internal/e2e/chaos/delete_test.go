//go:build integration

package chaos

import "fmt"

// forget takes the rows at some offsets out of the model, and returns what they counted for.
func (m *model) forget(table string, partition, from, to, stride int) (rows digest) {
	m.mu.Lock()
	defer m.mu.Unlock()
	shown := m.history(table, partition).shown
	for seq := from; seq < to; seq += stride {
		rows, shown[seq] = rows.plus(shown[seq]), digest{}
	}
	return rows
}

// deleteRows deletes some rows of a settled segment, many of which have older versions elsewhere.
func (o *operator) deleteRows(table string) error {
	settled, _, err := o.settled(table)
	if err != nil {
		return err
	}
	s := settled[o.random.IntN(len(settled))]
	return o.deleteAmong(table, s.partition, s.Start, s.End)
}

// deleteAmong deletes every fourth row from one offset up to another. The table must have read all messages of their keys.
func (o *operator) deleteAmong(table string, partition, from, to int) error {
	const stride = 4
	from += o.random.IntN(stride)
	defer o.model.edit(table, map[int]digest{partition: o.model.forget(table, partition, from, to, stride).negated()})()
	return o.statement(fmt.Sprintf("DELETE FROM %s WHERE part = %d AND seq >= %d AND seq < %d AND (seq - %[3]d) %% %[5]d = 0",
		table, partition, from, to, stride))
}

// statement repeats one at either controller until it succeeds.
func (o *operator) statement(sql string) error {
	return o.retry(func() error {
		answer, err := o.controllers[o.random.IntN(len(o.controllers))].Ask(sql)
		if err == nil && len(answer.Exceptions) > 0 {
			err = fmt.Errorf("%s gives %+v", sql, answer.Exceptions)
		}
		return err
	})
}
