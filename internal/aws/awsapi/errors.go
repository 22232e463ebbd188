package awsapi

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/cutover/cutover/internal/lib/fault"
)

// kindByCode classifies errors by their code and never by their message, because AWS rewords its messages.
var kindByCode = map[string]error{
	"ApplicationDoesNotExistException":            fault.ErrNotFound,
	"ClusterNotFoundException":                    fault.ErrNotFound,
	"DeploymentDoesNotExistException":             fault.ErrNotFound,
	"DeploymentGroupDoesNotExistException":        fault.ErrNotFound,
	"ImageNotFoundException":                      fault.ErrNotFound,
	"InvalidLaunchTemplateId.NotFound":            fault.ErrNotFound,
	"InvalidLaunchTemplateId.VersionNotFound":     fault.ErrNotFound,
	"InvalidLaunchTemplateName.NotFoundException": fault.ErrNotFound,
	"ListenerNotFound":                            fault.ErrNotFound,
	"RepositoryNotFoundException":                 fault.ErrNotFound,
	"ServiceNotFoundException":                    fault.ErrNotFound,
	"TargetGroupNotFound":                         fault.ErrNotFound,

	"DeploymentLimitExceededException": fault.ErrBusy,
	"InstanceRefreshInProgress":        fault.ErrBusy,

	"ActiveInstanceRefreshNotFound":           fault.ErrConflict,
	"ConditionalCheckFailedException":         fault.ErrConflict,
	"InvalidDeploymentStatusException":        fault.ErrConflict,
	"DeploymentAlreadyCompletedException":     fault.ErrConflict,
	"LifecycleEventAlreadyCompletedException": fault.ErrConflict,
	"TransactionCanceledException":            fault.ErrConflict,
	"TransactionConflictException":            fault.ErrConflict,

	"AccessDenied":                fault.ErrDenied,
	"AccessDeniedException":       fault.ErrDenied,
	"ExpiredToken":                fault.ErrDenied,
	"ExpiredTokenException":       fault.ErrDenied,
	"UnauthorizedOperation":       fault.ErrDenied,
	"UnrecognizedClientException": fault.ErrDenied,
}

type callError struct {
	text        string
	kind, cause error
}

func (e *callError) Error() string        { return e.text }
func (e *callError) Is(target error) bool { return target == e.kind }
func (e *callError) Unwrap() error        { return e.cause }

// Wrap prefixes an error with the action that failed, and gives it a kind from package fault. It returns nil if err is nil.
func Wrap(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	action := fmt.Sprintf(format, args...)
	apiErr, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return fmt.Errorf("%s: %w", action, err)
	}
	// Leave out the request id. A failure that repeats then has the same text each time, and causes no new write to the table.
	return &callError{text: action + ": " + apiErr.ErrorCode() + ": " + apiErr.ErrorMessage(), kind: kindOf(apiErr.ErrorCode(), err), cause: err}
}

// HasCode reports whether err is an AWS API error with this code.
func HasCode(err error, code string) bool {
	apiErr, ok := errors.AsType[smithy.APIError](err)
	return ok && apiErr.ErrorCode() == code
}

func kindOf(code string, err error) error {
	if kind, ok := kindByCode[code]; ok {
		return kind
	}
	if _, ok := retry.DefaultThrottleErrorCodes[code]; ok {
		return fault.ErrThrottled
	}
	if _, ok := retry.DefaultRetryableErrorCodes[code]; ok {
		return nil
	}
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		switch status := response.HTTPStatusCode(); {
		case status == http.StatusTooManyRequests:
			return fault.ErrThrottled
		case status >= 400 && status < 500 && status != http.StatusRequestTimeout:
			return fault.ErrRefused
		}
	}
	return nil
}
