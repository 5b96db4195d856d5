//! `multipart/form-data` bodies, written and read.

use memchr::memmem;

use super::media;

/// One part of a body.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Part {
    pub name: String,
    pub filename: Option<String>,
    pub content_type: Option<String>,
    pub content: Vec<u8>,
}

/// The media type that a file's name suggests. A file part without one would count as plain text.
pub(crate) fn type_of_file(filename: &str) -> String {
    mime_guess::from_path(filename).first_raw().unwrap_or("application/octet-stream").to_owned()
}

fn is_free(boundary: &str, parts: &[Part]) -> bool {
    parts.iter().all(|part| memmem::find(&part.content, format!("--{boundary}").as_bytes()).is_none())
}

/// The content type and bytes. The boundary depends on the content alone, so equal parts give equal bytes.
pub(crate) fn write(parts: &[Part]) -> (String, Vec<u8>) {
    let candidates = (0_u32..).map(|n| format!("sendra-boundary-{n}"));
    let boundary = { candidates }.find(|boundary| is_free(boundary, parts)).unwrap_or_default();
    (format!("multipart/form-data; boundary={boundary}"), framed(&boundary, parts))
}

/// As [`write`], under a Content-Type that the user may have written: its boundary is used, or else one is added.
pub(crate) fn write_as(content_type: Option<&str>, parts: &[Part]) -> Result<(String, Vec<u8>), String> {
    let Some(own) = content_type else { return Ok(write(parts)) };
    if let Some(boundary) = media::parameter(own, "boundary") {
        if !is_free(boundary, parts) {
            return Err(format!("a part holds the boundary `{boundary}`; leave it out of the Content-Type"));
        }
        return Ok((own.to_owned(), framed(boundary, parts)));
    }
    let (usual, bytes) = write(parts);
    if media::syntax(own) != media::Syntax::Multipart {
        return Ok((own.to_owned(), bytes));
    }
    Ok((usual.replacen("multipart/form-data", own.trim_end_matches([';', ' ']), 1), bytes))
}

fn framed(boundary: &str, parts: &[Part]) -> Vec<u8> {
    let quoted = |text: &str| text.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
    let mut body = Vec::new();
    for part in parts {
        let mut head = format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{}\"", quoted(&part.name));
        head.extend(part.filename.iter().map(|name| format!("; filename=\"{}\"", quoted(name))));
        head.extend(
            part.content_type.iter().map(|kind| format!("\r\nContent-Type: {}", kind.replace(['\r', '\n'], ""))),
        );
        body.extend([head.as_bytes(), b"\r\n\r\n", &part.content, b"\r\n"].concat());
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    body
}

pub(crate) fn read(content_type: &str, body: &[u8]) -> Option<Vec<Part>> {
    let delimiter = format!("--{}", media::parameter(content_type, "boundary")?);
    let starts: Vec<_> = memmem::find_iter(body, delimiter.as_bytes()).collect();
    let part = |bounds: &[usize]| {
        let raw = &body[bounds[0] + delimiter.len()..bounds[1]];
        let split = memmem::find(raw, b"\r\n\r\n")?;
        let head = String::from_utf8_lossy(&raw[..split]);
        let headers: super::Headers = head.lines().filter_map(|line| line.split_once(':')).collect();
        let disposition = headers.get("content-disposition")?;
        Some(Part {
            name: media::parameter(disposition, "name")?.to_owned(),
            filename: media::parameter(disposition, "filename").map(str::to_owned),
            content_type: headers.get("content-type").map(|kind| kind.trim().to_owned()),
            content: raw[split + 4..].strip_suffix(b"\r\n")?.to_vec(),
        })
    };
    (!starts.is_empty()).then(|| starts.windows(2).map(part).collect())?
}
