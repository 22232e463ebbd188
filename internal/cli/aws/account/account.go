// Package account connects the CLI to the user's AWS account.
package account

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/lib/clock"
)

// Options holds the user's choice of profile and region. An empty field is left to the standard AWS settings.
type Options struct {
	Profile, Region string
	// DefaultRegion applies if neither Region nor the AWS settings name a region.
	DefaultRegion string
}

// Account is a connection whose credentials AWS has accepted.
type Account struct {
	awsapi.Connection
	ID, Region string
	// Caller is the ARN of the user or session.
	Caller string
}

// CallerName returns the name of the user or session, which is the last part of its ARN.
func (a Account) CallerName() string { return path.Base(a.Caller) }

// ErrSettings matches an error in the options or in the AWS settings files, as opposed to a refusal by AWS.
var ErrSettings = errors.New("the AWS settings are wrong")

type settingsError struct{ error }

func (settingsError) Is(target error) bool { return target == ErrSettings }

// Connect loads credentials and verifies them with GetCallerIdentity. Its error is one line that includes a next step.
func Connect(ctx context.Context, options Options, localClock clock.Clock) (Account, error) {
	cfg, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(awsapi.HTTPClient()), config.WithLogger(logging.Nop{}),
		config.WithSharedConfigProfile(options.Profile), config.WithRegion(options.Region), config.WithDefaultRegion(options.DefaultRegion))
	if missing, ok := errors.AsType[config.SharedConfigProfileNotExistError](err); ok {
		return Account{}, settingsError{fmt.Errorf("there is no AWS profile %q; aws configure list-profiles shows those that there are", missing.Profile)}
	}
	switch {
	case err != nil:
		return Account{}, settingsError{fmt.Errorf("the AWS settings can't be read: %w", err)}
	case cfg.Region == "":
		return Account{}, settingsError{errors.New("no AWS region is set; pass --region, or set AWS_REGION")}
	}
	login := "aws sso login"
	if profile := cmp.Or(options.Profile, os.Getenv("AWS_PROFILE")); profile != "" {
		login += " --profile " + profile
	}
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
		// The instance metadata service is the SDK's last resort for credentials, and its error would be misleading on a
		// laptop.
		if op, ok := errors.AsType[*smithy.OperationError](err); ok && op.ServiceID == "ec2imds" {
			return Account{}, errors.New("no AWS credentials were found; pass --profile, or set AWS_PROFILE or AWS_ACCESS_KEY_ID")
		}
		return Account{}, fmt.Errorf("the AWS credentials have expired or can't be fetched (%s); renew them, as with %s", rootCause(err), login)
	}

	a := Account{Connection: awsapi.NewConnection(cfg, localClock), Region: cfg.Region}
	identity, err := sts.NewFromConfig(a.Config).GetCallerIdentity(ctx, nil)
	switch {
	case Expired(err):
		return Account{}, fmt.Errorf("the AWS credentials have expired; renew them, as with %s", login)
	case awsapi.HasCode(err, "InvalidClientTokenId"), awsapi.HasCode(err, "SignatureDoesNotMatch"):
		return Account{}, fmt.Errorf("AWS does not accept these credentials in %s; check --profile, --region and AWS_ACCESS_KEY_ID", cfg.Region)
	case Unreachable(err):
		return Account{}, fmt.Errorf("AWS can't be reached in %s (%s); check the region, the network and AWS_ENDPOINT_URL", cfg.Region, rootCause(err))
	case err != nil:
		return Account{}, awsapi.Wrap(err, "ask AWS whose credentials these are")
	}
	a.ID, a.Caller = aws.ToString(identity.Account), aws.ToString(identity.Arn)
	return a, nil
}

// Expired reports whether a call failed because the credentials have expired.
func Expired(err error) bool {
	return awsapi.HasCode(err, "ExpiredToken") || awsapi.HasCode(err, "ExpiredTokenException")
}

// Unreachable reports whether a call failed with a network error.
func Unreachable(err error) bool {
	_, ok := errors.AsType[net.Error](err)
	return ok
}

// FromAWS reports whether an error came from a call to AWS.
func FromAWS(err error) bool {
	_, ok := errors.AsType[*smithy.OperationError](err)
	return ok
}

func rootCause(err error) string {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err.Error()
}
