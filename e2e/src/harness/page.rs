//! The docs, as text to take commands and manifests from.

use std::{fmt, fs, path::Path};

use anyhow::{Context, Result, bail};

/// A Markdown file of the repository, or a stretch of one.
#[derive(Clone, Debug)]
pub struct Page {
    path: String,
    lines: Vec<Line>,
}

#[derive(Clone, Debug)]
struct Line {
    number: usize,
    text: String,
    /// Inside a fenced block, or one of its fences.
    is_code: bool,
}

/// A fenced block.
#[derive(Clone, Debug)]
pub struct Block {
    /// Without the fences and their indentation.
    pub text: String,
    /// The prose between the block before and this one, on one line.
    pub lead: String,
    /// `path:line`
    pub place: String,
}

impl Page {
    /// `path` is from the root of the repository.
    pub fn read(path: &str) -> Result<Self> {
        let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path));
        Ok(Self::parse(path, &text.with_context(|| format!("reading {path}"))?))
    }

    pub fn parse(path: &str, text: &str) -> Self {
        let mut is_open = false;
        let lines = text.lines().zip(1..).map(|(text, number)| {
            let is_fence = text.trim_start().starts_with("```");
            is_open ^= is_fence;
            Line { number, text: text.into(), is_code: is_open || is_fence }
        });
        Self { path: path.into(), lines: lines.collect() }
    }

    /// The anchors that GitHub gives the headings of one level: 3 for `###`.
    #[cfg(test)]
    pub fn anchors(&self, level: usize) -> Vec<String> {
        self.lines.iter().filter_map(Line::heading).filter(|it| it.0 == level).map(|it| it.1).collect()
    }

    /// What is under the heading with that anchor, its subsections included.
    pub fn section(&self, anchor: &str) -> Result<Self> {
        let mut headings = self.lines.iter().enumerate().filter_map(|(at, line)| Some((at, line.heading()?)));
        let found = headings.find(|(_, heading)| heading.1 == anchor);
        let (at, (level, _)) = found.with_context(|| format!("{self} has no heading #{anchor}"))?;
        Ok(self.stretch(at + 1, |line| line.heading().is_some_and(|next| next.0 <= level)))
    }

    /// From the paragraph that starts with `**label.**`, up to the next such paragraph or heading.
    pub fn part(&self, label: &str) -> Result<Self> {
        let found = self.lines.iter().position(|line| line.label() == Some(label));
        let at = found.with_context(|| format!("{self} has no part **{label}.**"))?;
        let first = self.lines[at].number;
        Ok(self.stretch(at, |line| line.number > first && (line.label().is_some() || line.heading().is_some())))
    }

    /// The blocks of one language, such as `sh` or `yaml`, in order.
    pub fn blocks(&self, language: &str) -> Vec<Block> {
        let (mut blocks, mut lead, mut lines) = (Vec::new(), Vec::new(), self.lines.iter());
        while let Some(line) = lines.next() {
            let Some((indent, named)) = line.text.split_once("```").filter(|_| line.is_code) else {
                lead.extend(line.text.split_whitespace());
                continue;
            };
            let inside = lines.by_ref().map(|it| &it.text).take_while(|it| !it.trim_start().starts_with("```"));
            let text = inside.flat_map(|it| [it.strip_prefix(indent).unwrap_or(it), "\n"]).collect();
            if named.split_whitespace().next() == Some(language) {
                blocks.push(Block { text, lead: lead.join(" "), place: format!("{}:{}", self.path, line.number) });
            }
            lead.clear();
        }
        blocks
    }

    /// The one block of that language that has `words` in it, or in the prose that leads to it.
    pub fn block(&self, language: &str, words: &str) -> Result<Block> {
        let mut blocks = self.blocks(language);
        blocks.retain(|block| block.lead.contains(words) || block.text.contains(words));
        match <[Block; 1]>::try_from(blocks) {
            Ok([block]) => Ok(block),
            Err(blocks) => bail!("{self} has {} blocks of {language} about {words:?}, not one", blocks.len()),
        }
    }

    fn stretch(&self, from: usize, ends: impl Fn(&Line) -> bool) -> Self {
        let lines = self.lines[from..].iter().take_while(|line| !ends(line)).cloned().collect();
        Self { path: self.path.clone(), lines }
    }
}

impl fmt::Display for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path, self.lines.first().map_or(1, |line| line.number))
    }
}

impl Line {
    /// The level and the anchor.
    fn heading(&self) -> Option<(usize, String)> {
        let (marks, title) = self.text.split_once(' ').filter(|_| !self.is_code)?;
        let kept = title.trim().chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        let anchor = kept.collect::<String>().to_lowercase().replace(' ', "-");
        (!marks.is_empty() && marks.chars().all(|c| c == '#')).then_some((marks.len(), anchor))
    }

    fn label(&self) -> Option<&str> {
        let (label, _) = self.text.strip_prefix("**").filter(|_| !self.is_code)?.split_once(".**")?;
        label.chars().all(char::is_alphabetic).then_some(label)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "\
## Scale, park & `upgrade`
**Fix.** Either
**do not do that.** Or:
```sh
# not a heading
first
```
1. In a
   list:

   ```sh
   second \\
     indented
   ```
```yaml
a: b
```
**Check.**
```sh
third
```
### Below
```sh
fourth
```
## Next
```sh
fifth
```
";

    #[test]
    fn a_block_is_found_by_its_section_its_part_and_its_words() {
        let texts = |page: &Page| Vec::from_iter(page.blocks("sh").into_iter().map(|block| block.text));
        let page = Page::parse("a.md", TEXT);
        assert_eq!(page.anchors(2), ["scale-park--upgrade", "next"]);
        assert_eq!(page.anchors(1), [""; 0]);

        let section = page.section("scale-park--upgrade").unwrap();
        assert_eq!(texts(&section).len(), 4);
        assert_eq!(texts(&section.part("Fix").unwrap()), ["# not a heading\nfirst\n", "second \\\n  indented\n"]);
        assert_eq!(texts(&section.part("Check").unwrap()), ["third\n"]);
        assert_eq!(page.block("sh", "In a list").unwrap().place, "a.md:11");
        assert_eq!(page.block("yaml", "a: b").unwrap().lead, "");

        assert!(page.section("missing").is_err() && section.part("Symptom").is_err());
        assert!(page.block("sh", "th").is_err() && page.block("sh", "sixth").is_err());
    }
}
