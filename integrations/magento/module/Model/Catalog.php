<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Model;

use Magento\Catalog\Model\Indexer\Product\Flat\State as FlatState;
use Magento\Catalog\Model\Product;
use Magento\Catalog\Model\ResourceModel\Category\CollectionFactory as Categories;
use Magento\Catalog\Model\ResourceModel\Product as ProductResource;
use Magento\Catalog\Model\ResourceModel\Product\CollectionFactory as Products;
use Magento\Framework\UrlInterface;
use Magento\Store\Model\Store;
use Magento\Store\Model\StoreManagerInterface;

/**
 * Describes products as one store view shows them.
 */
class Catalog
{
    public function __construct(
        private readonly Products $products,
        private readonly Categories $categories,
        private readonly ProductResource $resource,
        private readonly FlatState $flatState,
        private readonly StoreManagerInterface $stores,
        private readonly Settings $settings
    ) {
    }

    /**
     * @return array[] By id.
     */
    public function products(array $ids, int $storeId): array
    {
        /** @var Store $store */
        $store = $storeId ? $this->stores->getStore($storeId) : $this->stores->getDefaultStoreView();
        $brand = $this->resource->getAttribute($this->settings->brandAttribute($storeId));
        $products = $this->products->create(['catalogProductFlatState' => $this->flatState])
            // The storefront would otherwise leave out a product whose last unit was just bought.
            ->setFlag('has_stock_status_filter', true)
            ->setStoreId($store->getId())
            ->addAttributeToSelect(['name', 'image', 'visibility', ...$brand ? [$brand->getAttributeCode()] : []])
            ->addFieldToFilter('entity_id', ['in' => $ids])
            ->addUrlRewrite()
            ->load()
            ->addCategoryIds();
        $paths = $this->categoryPaths(array_merge(...$products->getColumnValues('category_ids')), $store);

        $described = [];
        foreach ($products as $id => $product) {
            $value = $brand ? $product->getData($brand->getAttributeCode()) : null;
            if ($value && $brand->usesSource()) {
                $value = $brand->setStoreId($store->getId())->getSource()->getOptionText($value);
            }
            $described[$id] = [
                'product_id' => $id,
                'sku' => $product->getData('sku'),
                'name' => $this->text($product->getName()),
                'brand' => $this->text(is_array($value) ? implode(', ', $value) : $value),
                'url' => $this->url($product, $store),
                'image_url' => $this->imageUrl($product, $store),
                'categories' => array_values(array_intersect_key($paths, array_flip($product->getCategoryIds()))),
            ];
        }
        return $described;
    }

    /**
     * As products(), in the default store view or else the first. A variant takes from its parent what it lacks.
     */
    public function productsWithParents(array $ids, array $storeIds): array
    {
        $default = (int) $this->stores->getDefaultStoreView()->getId();
        $storeId = in_array($default, $storeIds, true) ? $default : (int) current(array_filter($storeIds));
        $parentIds = $this->parentIds($ids);
        $products = $this->products([...$ids, ...$parentIds], $storeId);
        $described = [];
        foreach (array_intersect_key($products, array_flip($ids)) as $id => $product) {
            $parent = $products[$parentIds[$id] ?? 0] ?? null;
            $described[$id] = $parent ? array_filter($product) + ['parent_sku' => $parent['sku']] + $parent : $product;
        }
        return $described;
    }

    /**
     * @return int[] The next products of these store views' websites.
     */
    public function productIdsAfter(int $after, array $storeIds, int $limit): array
    {
        $websiteIds = array_map(fn ($id) => $this->stores->getStore($id)->getWebsiteId(), $storeIds);
        $db = $this->resource->getConnection();
        return array_map('intval', $db->fetchCol(
            $db->select()
                ->distinct()
                ->from($this->resource->getProductWebsiteTable(), 'product_id')
                ->where('website_id IN (?)', $websiteIds)
                ->where('product_id > ?', $after)
                ->order('product_id')
                ->limit($limit)
        ));
    }

    /**
     * @return array The configurable product's id, by the id of each variant.
     */
    private function parentIds(array $ids): array
    {
        $db = $this->resource->getConnection();
        $links = $this->resource->getTable('catalog_product_super_link');
        // Some shops remove configurable products.
        return !$db->isTableExists($links) ? [] : $db->fetchPairs(
            $db->select()
                ->from(['link' => $links], 'product_id')
                ->join(
                    ['parent' => $this->resource->getEntityTable()],
                    "parent.{$this->resource->getLinkField()} = link.parent_id",
                    'entity_id'
                )
                ->where('link.product_id IN (?)', $ids)
        );
    }

    /**
     * @return string[] Such as "Tools > Sanders", by category id.
     */
    private function categoryPaths(array $ids, Store $store): array
    {
        $branches = [];
        foreach ($this->categories->create()->addFieldToFilter('entity_id', ['in' => $ids]) as $id => $category) {
            // The first two are the tree's root and the store's, which no buyer sees.
            $branches[$id] = array_slice($category->getPathIds(), 2);
        }
        $named = $this->categories->create()
            ->setStoreId($store->getId())
            ->addAttributeToSelect('name')
            ->addFieldToFilter('entity_id', ['in' => array_merge(...$branches)]);
        $name = fn ($id) => $this->text($named->getItemById($id)?->getName());
        return array_filter(array_map(fn ($branch) => implode(' > ', array_map($name, $branch)), $branches));
    }

    private function url(Product $product, Store $store): ?string
    {
        $path = $product->getData('request_path') ?: "catalog/product/view/id/{$product->getId()}";
        return $product->isVisibleInSiteVisibility()
            ? $store->getBaseUrl(UrlInterface::URL_TYPE_LINK, $store->isFrontUrlSecure()) . $path
            : null;
    }

    private function imageUrl(Product $product, Store $store): ?string
    {
        $file = ltrim((string) $product->getData('image'), '/');
        return $file && $file !== 'no_selection'
            ? $store->getBaseUrl(UrlInterface::URL_TYPE_MEDIA, $store->isFrontUrlSecure()) . "catalog/product/$file"
            : null;
    }

    private function text(mixed $value): ?string
    {
        return html_entity_decode((string) $value, ENT_QUOTES | ENT_HTML5) ?: null;
    }
}
