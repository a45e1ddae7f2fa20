//! The fields of a message that is to be sent.

/// What is given of a message, or of a part of one. The rest is zero or empty.
#[derive(Clone, Debug, PartialEq)]
pub enum Content<T> {
    Value(T),
    Fields(Vec<(String, Content<T>)>),
    Elements(Vec<Content<T>>),
}

impl<T> Content<T> {
    pub fn fields<const N: usize>(fields: [(&str, Self); N]) -> Self {
        Self::Fields(fields.map(|(name, it)| (name.to_owned(), it)).into())
    }

    pub fn values(&self) -> Vec<&T> {
        match self {
            Self::Value(value) => vec![value],
            Self::Fields(fields) => fields.iter().flat_map(|(_, it)| it.values()).collect(),
            Self::Elements(elements) => elements.iter().flat_map(Self::values).collect(),
        }
    }

    pub fn map<'a, U>(&'a self, mut change: impl FnMut(&'a T) -> U) -> Content<U> {
        let Ok(changed) = self.try_map(&mut |it| Ok::<_, std::convert::Infallible>(change(it)));
        changed
    }

    pub fn try_map<'a, U, E>(
        &'a self,
        change: &mut dyn FnMut(&'a T) -> Result<U, E>,
    ) -> Result<Content<U>, E> {
        Ok(match self {
            Self::Value(value) => Content::Value(change(value)?),
            Self::Fields(fields) => {
                let fields =
                    (fields.iter()).map(|(name, it)| Ok((name.clone(), it.try_map(change)?)));
                Content::Fields(fields.collect::<Result<_, _>>()?)
            }
            Self::Elements(elements) => {
                let elements = elements.iter().map(|it| it.try_map(change));
                Content::Elements(elements.collect::<Result<_, _>>()?)
            }
        })
    }
}
