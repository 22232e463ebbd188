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

// fetched is a value, unless the call for it failed. The action is the call's name in IAM.
func fetched[T any](value T, action string, err error) doctor.Fetched[T] {
	if err == nil {
		return doctor.Fetched[T]{Value: value}
	}
	readErr := &doctor.ReadError{Action: action, Cause: err.Error()}
	// The code alone, so that one trouble reads the same for every service.
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		readErr.Cause = answer.ErrorCode()
	} else if account.Unreachable(err) {
		readErr.Cause = "no answer"
	}
	readErr.Denied = errors.Is(awsapi.Wrap(err, "%s", action), fault.ErrDenied) && !account.Expired(err) && readErr.Cause != "UnrecognizedClientException"
	return failed[T](readErr)
}

func failed[T any](readErr *doctor.ReadError) doctor.Fetched[T] {
	return doctor.Fetched[T]{Err: readErr}
}

// isNotFound reports whether a call failed because what it names doesn't exist.
func isNotFound(err error) bool { return errors.Is(awsapi.Wrap(err, "read"), fault.ErrNotFound) }

// once reads for the first who asks, and has the others wait for that. The key is a call's name and
// what it is asked about.
func once[K comparable, T any](s *scan, action string, subject K, read func() doctor.Fetched[T]) doctor.Fetched[T] {
	type key struct {
		action string
		about  K
	}
	shared, _ := s.cache.LoadOrStore(key{action, subject}, sync.OnceValue(read))
	return shared.(func() doctor.Fetched[T])()
}

// wholeRegion is what a call is asked about that lists all there is.
type wholeRegion struct{}

// forEachIndex works on the indexes below count side by side. It copies no item, since other readings may be
// filling that item in. A panic reaches the caller, so that no reading is left looking empty.
func forEachIndex(count int, work func(index int)) {
	if err := parallel.Each(make([]struct{}, count), concurrency, func(i int, _ struct{}) error { work(i); return nil }); err != nil {
		panic(err)
	}
}

func inParallel(jobs ...func()) { forEachIndex(len(jobs), func(i int) { jobs[i]() }) }
