//! The API's description, generated from the routes.

use axum::Json;
use holdpoint_protocol::ENGINE_VERSION;
use serde_json::{Value, json};

use super::{HEALTH, routes};

/// Get this description of the API.
#[utoipa::path(get, path = "/v1/openapi.json", responses(
    (status = 200, description = "An OpenAPI 3.1 document.", body = Object),
))]
pub(super) async fn get_openapi() -> Json<Value> {
    let mut document = json!(routes().into_openapi());
    document["info"] = json!({"title": "Holdpoint resident", "version": ENGINE_VERSION});
    document["components"]["securitySchemes"] =
        json!({"token": {"type": "http", "scheme": "bearer"}});
    // The derived schema of a tagged enum leaves out that it refuses unknown fields.
    let kinds = document["components"]["schemas"]["When"]["oneOf"].as_array_mut();
    for kind in kinds.into_iter().flatten() {
        kind["additionalProperties"] = json!(false);
    }
    for (path, item) in document["paths"].as_object_mut().into_iter().flatten() {
        for (_, operation) in item.as_object_mut().into_iter().flatten() {
            add_common_parts(path, operation);
        }
    }
    Json(document)
}

/// Describes what is done around the handlers, and so is not declared on each.
fn add_common_parts(path: &str, operation: &mut Value) {
    let guarded = path != HEALTH;
    let has_body = operation.get("requestBody").is_some();
    let refusals = [
        ("400", "The request is malformed.", guarded),
        ("401", "The token is missing or wrong.", guarded),
        ("404", "There is no such thing.", path.contains('{')),
        ("408", "The body came too slowly.", has_body),
        ("413", "The body is too large.", has_body),
        ("503", "The resident is full, or cannot write.", true),
    ];
    for (status, description, applies) in refusals {
        if applies && operation["responses"].get(status).is_none() {
            let schema = json!({"$ref": "#/components/schemas/ErrorBody"});
            operation["responses"][status] = json!({
                "description": description,
                "content": {"application/json": {"schema": schema}},
            });
        }
    }
    if guarded {
        operation["security"] = json!([{"token": []}]);
    }
    if let Some(operation) = operation.as_object_mut() {
        // These would be the names of our modules.
        operation.remove("tags");
    }
}
