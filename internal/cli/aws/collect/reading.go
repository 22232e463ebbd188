package collect

import (
	"errors"
	"sync"

	"github.com/aws/smithy-go"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/cli/aws/account"
	"github.com/cutover/cutover/internal/cli/doctor"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/internal/lib/parallel"
)

// reading is a value, unless the call for it failed. The action is the call's name in IAM.
func reading[T any](value T, action string, err error) doctor.Fetched[T] {
	if err == nil {
		return doctor.Fetched[T]{Value: value}
	}
	u := &doctor.ReadError{Action: action, Cause: err.Error()}
	// The code alone, so that one trouble reads the same for every service.
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		u.Cause = answer.ErrorCode()
	} else if account.Unreachable(err) {
		u.Cause = "no answer"
	}
	u.Denied = errors.Is(awsapi.Wrap(err, "%s", action), fault.ErrDenied) && !account.Expired(err) && u.Cause != "UnrecognizedClientException"
	return unread[T](u)
}

func unread[T any](u *doctor.ReadError) doctor.Fetched[T] { return doctor.Fetched[T]{Err: u} }

// missing reports whether a call failed because what it names doesn't exist.
func missing(err error) bool { return errors.Is(awsapi.Wrap(err, "read"), fault.ErrNotFound) }

// once reads for the first who asks, and has the others wait for that. The key is a call's name and
// what it is asked about.
func once[K comparable, T any](s *survey, action string, about K, read func() doctor.Fetched[T]) doctor.Fetched[T] {
	type key struct {
		action string
		about  K
	}
	shared, _ := s.memos.LoadOrStore(key{action, about}, sync.OnceValue(read))
	return shared.(func() doctor.Fetched[T])()
}

// region is what a call is asked about that lists all there is.
type region struct{}

// each works on the indexes below count side by side. It copies no item, since other readings may be
// filling that item in. A panic reaches the caller, so that no reading is left looking empty.
func each(count int, work func(index int)) {
	if err := parallel.Each(make([]struct{}, count), width, func(i int, _ struct{}) error { work(i); return nil }); err != nil {
		panic(err)
	}
}

func together(jobs ...func()) { each(len(jobs), func(i int) { jobs[i]() }) }
