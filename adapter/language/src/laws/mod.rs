//! The static passes that judge a well-formed workflow: authority, flow, consent, liveness and call shapes.
