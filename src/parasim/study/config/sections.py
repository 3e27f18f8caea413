"""What all sections of the config share: strict keys, lenient lists, and errors that name their line."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ValidationError

from parasim.errors import InputError, warn
from parasim.io.units import whole_number
from parasim.io.yaml_document import Document, typed
from parasim.options import Keys, UnknownKeyError, cause_of

# Unlike an option's count, it refuses a leading zero: `ranks: [1,024]` is not 1 and 24.
Count = Annotated[int, BeforeValidator(lambda value: whole_number("the value", typed(value)))]


class Section(Keys):
    """A mapping of the config."""

    @classmethod
    def from_document(cls, document: Document) -> Self:
        """The mistakes in the document's text are warnings, or part of the error that they may have caused."""
        try:
            section = cls.model_validate(document.values)
        except ValidationError as error:
            messages = [_message(each, document) for each in error.errors()[:10]]
            raise InputError("\n".join([*messages, *document.mistakes[:10]])) from None
        for mistake in document.mistakes:
            warn(mistake)
        return section


def one_or_many(written_as: Any, may_be_empty: bool = False) -> BeforeValidator:
    """Annotates a list for which a single value will do. `written_as` is an item's type in the schema."""

    def as_list(value: Any) -> list[Any]:
        if value is None or value == []:
            if may_be_empty:
                return []
            raise InputError("the list is empty. Give it a value, or remove the key")
        return value if isinstance(value, list) else [value]

    return BeforeValidator(as_list, json_schema_input_type=written_as | list[written_as])


def _message(error: Any, document: Document) -> str:
    cause = error.get("ctx", {}).get("error")
    path = [step for step in error["loc"] if step != "[key]"]
    if isinstance(cause, UnknownKeyError):
        path.append(cause.key)
    return f"{document.place(path)}: {cause_of(error)}"
