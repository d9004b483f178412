//! The parts of the OpenAPI description that all routes share.

use utoipa::PartialSchema;
use utoipa::openapi::path::{Operation, ParameterBuilder, ParameterIn};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, Info, OpenApi, Ref, RefOr, Required, ResponseBuilder, Server};
use weft_protocol::{ErrorBody, RunStatus};

use super::PREFIX;

/// The schemas that no route's body leads to.
#[derive(utoipa::OpenApi)]
#[openapi(components(schemas(ErrorBody, RunStatus)))]
struct Shared;

pub(super) fn start() -> OpenApi {
    let mut api = <Shared as utoipa::OpenApi>::openapi();
    api.info = Info::new("Weft", env!("CARGO_PKG_VERSION"));
    api.servers = Some(vec![Server::new(PREFIX)]);
    api.security = Some(vec![SecurityRequirement::new(
        "token",
        Vec::<String>::new(),
    )]);
    let token = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    api.components
        .get_or_insert_default()
        .add_security_scheme("token", token);
    api
}

pub(super) fn complete(mut api: OpenApi) -> OpenApi {
    for (path, item) in &mut api.paths.paths {
        for operation in [
            &mut item.get,
            &mut item.post,
            &mut item.put,
            &mut item.delete,
        ]
        .into_iter()
        .flatten()
        {
            describe_ids(operation, path);
            describe_responses(operation);
        }
    }
    api
}

/// Adds the ids in a route's path to its description. utoipa leaves out a path's only parameter if
/// it has a type of its own, as every id does.
fn describe_ids(operation: &mut Operation, path: &str) {
    for name in path
        .split('/')
        .filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'))
    {
        let parameters = operation.parameters.get_or_insert_default();
        if !parameters
            .iter()
            .any(|known| matches!(known, RefOr::T(known) if known.name == name))
        {
            let id = ParameterBuilder::new()
                .name(name)
                .parameter_in(ParameterIn::Path)
                .required(Required::True);
            parameters.insert(0, RefOr::T(id.schema(Some(i64::schema())).build()));
        }
    }
}

fn describe_responses(operation: &mut Operation) {
    let responses = &mut operation.responses.responses;
    for response in responses.values_mut() {
        // OpenAPI 3.1 demands one.
        if let RefOr::T(response) = response
            && response.description.is_empty()
        {
            response.description = "Success".to_owned();
        }
    }
    let refusal = ResponseBuilder::new()
        .description("A refusal, with its cause")
        .content(
            "application/json",
            Content::new(Some(Ref::from_schema_name("ErrorBody"))),
        );
    responses.insert("default".to_owned(), refusal.build().into());
}
