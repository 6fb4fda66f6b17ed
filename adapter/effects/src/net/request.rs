//! A request that can be sent again when it is redirected.

use bytes::Bytes;
use reqwest::header::{
    ACCEPT, ACCEPT_LANGUAGE, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, USER_AGENT,
};
use reqwest::{Client, Method, RequestBuilder, StatusCode, multipart};
use url::Url;

pub(crate) struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Body,
}

pub(crate) enum Body {
    None,
    Bytes(Bytes),
    Multipart(Vec<Part>),
}

pub(crate) struct Part {
    pub name: String,
    pub bytes: Bytes,
    pub filename: Option<String>,
    pub content_type: Option<String>,
}

impl Request {
    pub(crate) fn get(url: Url) -> Self {
        Self {
            method: Method::GET,
            url,
            headers: HeaderMap::new(),
            body: Body::None,
        }
    }

    pub(super) fn build(&self, client: &Client) -> reqwest::Result<RequestBuilder> {
        let builder = client.request(self.method.clone(), self.url.clone());
        let builder = builder.headers(self.headers.clone());
        Ok(match &self.body {
            Body::None => builder,
            Body::Bytes(bytes) => builder.body(bytes.clone()),
            Body::Multipart(parts) => builder.multipart(
                parts
                    .iter()
                    .try_fold(multipart::Form::new(), |form, part| {
                        reqwest::Result::Ok(form.part(part.name.clone(), part.build()?))
                    })?,
            ),
        })
    }

    /// Aims the request at `target`, changing its method as browsers do.
    pub(super) fn redirect(&mut self, status: StatusCode, target: Url) {
        let becomes_get = match status.as_u16() {
            301 | 302 => self.method == Method::POST,
            303 => self.method != Method::HEAD,
            _ => false,
        };
        if becomes_get {
            self.method = Method::GET;
            self.body = Body::None;
            self.headers.remove(CONTENT_TYPE);
            self.headers.remove(CONTENT_LENGTH);
        }
        if target.origin() != self.url.origin() {
            // Any header may be a credential, so only those known not to be one go along.
            let harmless = [ACCEPT, ACCEPT_LANGUAGE, CONTENT_TYPE, USER_AGENT].into_iter();
            self.headers = harmless
                .filter_map(|name| Some((name.clone(), self.headers.remove(name)?)))
                .collect();
        }
        self.url = target;
    }
}

impl Part {
    fn build(&self) -> reqwest::Result<multipart::Part> {
        let mut part = multipart::Part::stream(self.bytes.clone());
        if let Some(filename) = &self.filename {
            part = part.file_name(filename.clone());
        }
        match &self.content_type {
            Some(content_type) => part.mime_str(content_type),
            None => Ok(part),
        }
    }
}
