//go:build conformance

package store_test

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// TestMain runs the package's tests against Amazon's DynamoDB Local, in place of the embedded emulator.
func TestMain(m *testing.M) {
	const jars = "../../../.tools/dynamodb-local/"
	server := exec.Command("java", "-Djava.library.path="+jars+"DynamoDBLocal_lib",
		"-cp", jars+"DynamoDBLocal.jar:"+jars+"DynamoDBLocal_lib/*", "testdata/Loopback.java", "-inMemory", "-disableTelemetry")
	server.Env = []string{
		"AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy", "AWS_ENDPOINT_URL=http://127.0.0.1:0", "AWS_EC2_METADATA_DISABLED=true",
		"DDB_LOCAL_TELEMETRY=0",
	}
	var err error
	if dynamoDBURL, err = startServer(server); err != nil {
		log.Fatalf("start DynamoDB Local (make conformance installs it, and Java): %v", err)
	}
	m.Run()
	// The server is killed on purpose, so neither error matters.
	_, _ = server.Process.Kill(), server.Wait()
}

// startServer returns the server's URL once it is listening.
func startServer(server *exec.Cmd) (string, error) {
	if _, err := server.StdinPipe(); err != nil {
		return "", err
	}
	output, err := server.StdoutPipe()
	if err != nil {
		return "", err
	}
	server.Stderr = os.Stderr
	if err := server.Start(); err != nil {
		return "", err
	}
	var printed strings.Builder
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if url, ok := strings.CutPrefix(lines.Text(), "Listening on "); ok {
			go func() { _, _ = io.Copy(io.Discard, output) }() // ends with the server
			return url, nil
		}
		fmt.Fprintln(&printed, lines.Text())
	}
	_ = server.Wait() // ProcessState has the result
	return "", fmt.Errorf("it ended with %s before it was ready:\n%s", server.ProcessState, &printed)
}
