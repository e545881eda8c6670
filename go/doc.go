// Package ferry starts Ferry's operations and follows them to their end, however often the connection breaks.
//
// [NewClient] makes the connection for the generated clients under ferry.dev/client/api. [Start] makes a call that
// starts an operation, and [Follow] or [FollowRuntime] waits for the outcome. [Reason] names the cause of an error.
//
// The package is not called client, because most controllers already import a package of that name.
package ferry
