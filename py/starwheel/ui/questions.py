"""Puts a question that lists jobs to the operator."""

from starwheel.api.queries import Foresee
from starwheel.interop import now
from starwheel.ui.dom import Element, el, network_chip
from starwheel.ui.model.consent import Consent, Item, Question
from starwheel.ui.screen import Confirmation, Page


class QuestionDialog(Confirmation):
    def __init__(self, page: Page, question: Question) -> None:
        super().__init__(page, question.title, question.detail, question.verb, grave=question.grave)
        self.chose_instead = False
        self.parts["warning"].say(question.warning)
        self.parts["footnote"].say(question.footnote)
        self.parts["instead"].say(question.instead)
        if question.instead:
            self.parts["accept"].set(className="risky")
        if question.items:
            self.root.classList.remove("narrow")
            self.parts["items"].set(hidden=False)
            self.parts["items"].element.append(*map(self._item, question.items))

    async def do_instead(self, _: str) -> None:
        self.chose_instead = True
        self.close()

    def _item(self, item: Item) -> Element:
        chip = network_chip(item.network, self.state.settings.is_real(item.network))
        return el(
            "li",
            el("strong", item.name),
            el("p", item.note),
            el("p", "Each run: ", el("strong", item.pays)) if item.pays else None,
            el("pre", item.call) if item.call else None,
            el("p.muted", f"With the key “{item.key}” on ", chip) if item.key else None,
        )


def consent_on(page: Page) -> Consent:
    return Consent(page.client.state, now(), page.zone)


async def ask(page: Page, question: Question) -> bool:
    return await QuestionDialog(page, question).show()


async def confirm_release(page: Page, foresee: Foresee, question: str, verb: str) -> bool:
    """Asks only if some run would go at once."""
    prospects = await page.client.send(foresee)
    return not prospects or await ask(page, consent_on(page).release(prospects, question, verb))
