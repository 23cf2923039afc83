package fault

import (
	"cmp"

	"github.com/gamaydb/gamay/internal/refusal"
)

var refusalCodes = map[refusal.Kind]Code{
	refusal.Invalid: Validation, refusal.Conflict: Validation, refusal.TooLarge: Validation, refusal.Forbidden: AccessDenied,
	refusal.NotFound: TableDoesNotExist, refusal.Timeout: Timeout, refusal.Overloaded: TooManyRequests,
	refusal.NotReady: ServerNotResponding, refusal.Unavailable: ServerNotResponding,
}

// FromRefusal is [From] with the code that is nearest to the reason for a refusal.
func FromRefusal(err error) *Error {
	return From(err, cmp.Or(refusalCodes[refusal.KindOf(err)], Execution))
}
