<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Model;

use Magento\Csp\Model\Policy\FetchPolicy;

/**
 * Adds Product Messaging to the content security policy of a page that shows its blocks, and of no other.
 *
 * It does not declare PolicyCollectorInterface, so that shops that have removed Magento_Csp still compile.
 */
class PolicyCollector
{
    private ?string $origin = null;

    public function allow(string $origin): void
    {
        $this->origin = $origin;
    }

    public function collect(array $defaultPolicies = []): array
    {
        foreach ($this->origin ? ['script-src', 'connect-src', 'img-src'] : [] as $directive) {
            $defaultPolicies[] = new FetchPolicy($directive, false, [$this->origin]);
        }
        return $defaultPolicies;
    }
}
