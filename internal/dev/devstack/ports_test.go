package devstack

import (
	"fmt"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

func choosePorts(t *testing.T, last state, defaults ports, opts Options) (ports, error) {
	t.Helper()
	var claims portClaims
	defer func() { require.NoError(t, claims.release()) }()
	return claims.choose(last, defaults, opts)
}

func unusedPorts(t *testing.T) ports {
	t.Helper()
	chosen, err := choosePorts(t, state{}, ports{}, Options{FreePorts: true})
	require.NoError(t, err)
	return chosen
}

func occupy(t *testing.T, port int) {
	t.Helper()
	listener, err := net.Listen("tcp", Address(port))
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
}

func TestABusyDefaultPortIsNamed(t *testing.T) {
	defaults := unusedPorts(t)
	occupy(t, defaults.UI)

	_, err := choosePorts(t, state{}, defaults, Options{})
	require.ErrorContains(t, err, fmt.Sprintf("port %d, for Temporal UI: address already in use", defaults.UI))
	require.ErrorContains(t, err, "--free-ports")
}

func TestNoServeLeavesTheAPIPortToTheUsersOwnServe(t *testing.T) {
	defaults := unusedPorts(t)
	occupy(t, defaults.API)

	chosen, err := choosePorts(t, state{}, defaults, Options{NoServe: true})
	require.NoError(t, err)
	require.Equal(t, defaults, chosen)
}

func TestFreePortsAreKeptUnlessTaken(t *testing.T) {
	last := state{Ports: unusedPorts(t)}
	occupy(t, last.Ports.Temporal)

	chosen, err := choosePorts(t, last, ports{}, Options{FreePorts: true})
	require.NoError(t, err)
	require.NotEqual(t, last.Ports.Temporal, chosen.Temporal)
	chosen.Temporal = last.Ports.Temporal
	require.Equal(t, last.Ports, chosen)
}

func TestTheSimulatorStaysWhereGatewayAccountsPoint(t *testing.T) {
	last := state{Ports: unusedPorts(t), Demo: Tenant{AccountID: "account"}}

	chosen, err := choosePorts(t, last, unusedPorts(t), Options{})
	require.NoError(t, err)
	require.Equal(t, last.Ports.Simulator, chosen.Simulator)

	occupy(t, last.Ports.Simulator)
	_, err = choosePorts(t, last, ports{}, Options{FreePorts: true})
	require.ErrorContains(t, err, fmt.Sprintf("port %d, for the simulator: address already in use", last.Ports.Simulator))
}

func TestAClaimKeepsOtherStacksOffAPortThatIsStillUsable(t *testing.T) {
	var first, second portClaims
	port, err := first.claimFree()
	require.NoError(t, err)
	defer func() { require.NoError(t, first.release()) }()

	require.Error(t, second.claim(port))
	occupy(t, port)
}
